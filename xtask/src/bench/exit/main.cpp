// Launches every unit's kernel, and prints the time in nanoseconds as it begins to exit.
#include <cstdio>
#include <ctime>

extern "C" int hipDeviceSynchronize();

static void (*launchers[1000])();
static int count;

void add_launcher(void (*launcher)()) { launchers[count++] = launcher; }

int main() {
  for (int i = 0; i < count; i++)
    launchers[i]();
  int error = hipDeviceSynchronize();
  timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  std::printf("%ld%09ld\n", now.tv_sec, now.tv_nsec);
  return error;
}
