// One of many translation units. It does without HIP's headers, which take
// seconds to parse, and declares the little that clang's launch stubs need.

struct dim3 {
  unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);

#define KERNEL(name, step)                                    \
  __attribute__((global)) void name(int *values, int size) {  \
    for (int i = __builtin_amdgcn_workitem_id_x(); i < size; i += 64) { \
      if (values[i] % step == 0) {                            \
        values[i] /= step;                                    \
      } else {                                                \
        values[i] += step;                                    \
      }                                                       \
    }                                                         \
  }

namespace UNIT {
KERNEL(by2, 2)
KERNEL(by3, 3)
KERNEL(by5, 5)
KERNEL(by7, 7)
}
