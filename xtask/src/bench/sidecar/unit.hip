// One of many translation units. It does without HIP's headers, which take
// seconds to parse, and declares the little that clang's launch stubs need.

struct dim3 {
  unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);

namespace UNIT {

template <int Step> __attribute__((global)) void divide(int *values, int size) {
  for (int i = __builtin_amdgcn_workitem_id_x(); i < size; i += 64) {
    if (values[i] % Step == 0) {
      values[i] /= Step;
    } else {
      values[i] += Step;
    }
  }
}

template <int Step> int launch(int *values, int size) {
  void *arguments[] = {&values, &size};
  return hipLaunchKernel((const void *)divide<Step>, {1, 1, 1}, {64, 1, 1}, arguments, 0, nullptr);
}

bool fails(int *values, int size) {
  return launch<2>(values, size) || launch<3>(values, size) || launch<5>(values, size) ||
         launch<7>(values, size);
}

}  // namespace UNIT
