// Frames that an exception leaves must not count toward the calls after it.
[[gnu::noinline]] void fail(int depth) {
  volatile char frame[100];
  frame[depth] = 1;
  if (depth == 0) throw 1;
  fail(depth - 1);
  frame[0] = frame[depth];
}

[[gnu::noinline]] int large(int index) {
  volatile char frame[1000];
  frame[index] = 0;
  return frame[index];
}

int main(int count, char **) {
  try {
    fail(count + 2);
  } catch (int) {
  }
  return large(count);
}
