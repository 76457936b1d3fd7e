/* For 64 work-items, the decision takes all three of its paths; for 4, only the last. */
static void decide(unsigned id, volatile int *value) {
  *value = 0; /* @decides */
  if (id < 16 && id / 8 == 0) {
    *value = 1; /* @true */
  } else {
    *value = 2; /* @false */
  }
  if (id > 64) {
    *value = 3; /* @never */
  }
}
