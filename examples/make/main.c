#include <stdio.h>

int longest_walk(int limit);

int main(void) {
  int steps = longest_walk(10);
  printf("the longest walk from 1 to 10 takes %d steps\n", steps);
  return steps == 19 ? 0 : 1;
}
