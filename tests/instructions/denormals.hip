// Built with -fgpu-flush-denormals-to-zero, which concerns single precision alone.
#include "compare.h"

void flushing() {
  CLOSE(f32, f32, a + b, flushed(flushed(a) + flushed(b)), EXACT);
  CLOSE(f32, f32, a * b, flushed(flushed(a) * flushed(b)), EXACT);
  CLOSE(f32, f32, fmaf(a, b, c), flushed(fmaf(flushed(a), flushed(b), flushed(c))), EXACT);
  CLOSE(u32, f32, a == b, flushed(a) == flushed(b), EXACT);
  SAME(u32, f32, __builtin_isfpclass(a, __FPCLASS_POSSUBNORMAL | __FPCLASS_NEGNORMAL));
  // A division turns denormals on for its middle steps.
  CLOSE(f32, f32, a / b, flushed(flushed(a) / flushed(b)), EXACT);
  SAME(f64, f64, a * b);
  SAME(f16, f16, a * b);
}

int main() { return run_comparisons({flushing}); }
