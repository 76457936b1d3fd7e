#include "decision.h"

int main(void) {
  volatile int value;
  for (unsigned id = 0; id < 64; id++)
    decide(id, &value);
}
