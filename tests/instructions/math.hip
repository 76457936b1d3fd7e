// The device math library, against the host's in long double. The tolerances are OpenCL's.
#include "compare.h"

#define FUNCTION(name, arguments, ulps) \
  CLOSE(f32, f32, name##f arguments, name##l arguments, ulps); \
  CLOSE(f64, f64, name arguments, name##l arguments, ulps)

void library() {
  FUNCTION(sin, (a), 4);
  FUNCTION(cos, (a), 4);
  FUNCTION(tan, (a), 5);
  FUNCTION(asin, (a), 4);
  FUNCTION(acos, (a), 4);
  FUNCTION(atan2, (a, b), 6);
  FUNCTION(sinh, (a), 4);
  FUNCTION(tanh, (a), 5);
  FUNCTION(asinh, (a), 4);
  FUNCTION(exp, (a), 3);
  FUNCTION(exp2, (a), 3);
  FUNCTION(expm1, (a), 3);
  FUNCTION(log, (a), 3);
  FUNCTION(log2, (a), 3);
  FUNCTION(log1p, (a), 2);
  FUNCTION(pow, (a, b), 16);
  FUNCTION(cbrt, (a), 2);
  FUNCTION(hypot, (a, b), 4);
  FUNCTION(erf, (a), 16);
  FUNCTION(erfc, (a), 16);
  FUNCTION(fmod, (a, b), 0);
  FUNCTION(remainder, (a, b), 0);
  FUNCTION(logb, (a), 0);
  FUNCTION(ldexp, (a, int(as<bits_of<decltype(b)>>(b) % 4400) - 2200), 0);
  FUNCTION(ldexp, (a, int(as<bits_of<decltype(b)>>(b) % 600) - 300), 0);
  CLOSE(f32, f32, rsqrtf(a), 1 / sqrtl(a), 2);
  CLOSE(f64, f64, rsqrt(a), 1 / sqrtl(a), 2);
}

int main() { return run_comparisons({library}); }
