// Whatever instructions the compiler picks for C++ arithmetic.
#include "compare.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

template <class U, class S> void integers() {
  constexpr int top = 8 * sizeof(U) - 1;
  using W = std::conditional_t<sizeof(U) < 4, u32, U>;
  ALSO_UNIFORM(U, U, (a + b) ^ (c - a) ^ W(a) * b);
  ALSO_UNIFORM(U, U, W(a) * b + c);
  ALSO_UNIFORM(U, U, b ? a / b ^ a % b : c);
  SAME(S, S, b > 0 || b < -1 ? a / b ^ a % b : c);
  ALSO_UNIFORM(U, U, ((a & b) | (~a & c)) + ~(a ^ b) + (a | ~c) + ~(b | c));
  ALSO_UNIFORM(U, U, (W(a) << (b & top)) ^ (a >> (c & top)) ^ (S(b) >> (a & top)));
  SAME(U, U, (W(a) << (b & top)) | (a >> (-b & top)));
  ALSO_UNIFORM(U, U, MIN(a, b) ^ MAX(b, c) ^ MIN(S(a), S(c)) ^ MAX(S(a), S(b)));
  SAME(S, S, MAX(MIN(a, b), MIN(MAX(a, b), c)) ^ MIN(MIN(a, b), c));
  ALSO_UNIFORM(u32, U, (a < b) | (a <= c) << 1 | (b == c) << 2 | (S(a) > S(b)) << 3 | (S(b) >= S(c)) << 4 | (a != c) << 5);
  SAME(U, U, U(a + b) < a ? U(-1) : a + b);
  SAME(U, U, a > b ? a - b : 0);
}

void bits() {
  ALSO_UNIFORM(u32, u32, __builtin_popcount(a) + b);
  ALSO_UNIFORM(u32, u32, (a ? __builtin_clz(a) : 32) | (b ? __builtin_ctz(b) : 32) << 8);
  ALSO_UNIFORM(u32, u64, (a ? __builtin_clzll(a) : 64) | __builtin_ffsll(b) << 8 | __builtin_popcountll(c) << 16);
  ALSO_UNIFORM(u64, u64, __builtin_bitreverse64(a) ^ __builtin_bswap32(b));
  ALSO_UNIFORM(u32, u32, (a >> 5 & 0x7ff) + (i32(b << 7) >> 19) + i8(c) + i16(c));
  ALSO_UNIFORM(u64, u32, u64(a) * b + c + (i64(i32(a)) * i32(c) >> 32));
  ALSO_UNIFORM(u64, u64, (unsigned __int128)a * b >> 64);
  SAME(u64, u32, u64(a & 0xffffff) * (b & 0xffffff));
  SAME(i64, u32, i64(i32(a << 8) >> 8) * (i32(c << 8) >> 8));
  SAME(u32, u32, (a & 0xff) * (b >> 16) + (c >> 24) + (b & 0xff00 | a >> 16 & 0xff | c << 24));
  ALSO_UNIFORM(u64, u64, (a & 0xfffffff0ull) + (b | -4096ll) + (c ^ 0x80000000ull) + (a << 3));
  CLOSE(i32, i32, __builtin_elementwise_add_sat(a, b), std::clamp<i64>(i64(a) + b, INT32_MIN, INT32_MAX), EXACT);
  CLOSE(i16, i16, __builtin_elementwise_sub_sat(two<i16>(a), two<i16>(b)).x, std::clamp(a - b, -32768, 32767), EXACT);
  SAME(two<u16>, two<u16>, a * b + c.yx - (a >> (b & 15)));
  SAME(two<i16>, two<i16>, __builtin_elementwise_max(a, b.yx) ^ (c >> (a & 15)));
}

template <class T> BOTH T fused(T a, T b, T c) {
  if constexpr (sizeof(T) == 2 && !compiled_target) return T((long double)a * b + c);
  else return __builtin_elementwise_fma(a, b, c);
}

template <class T> void floats() {
  SAME(T, T, a + b);
  SAME(T, T, -a * __builtin_elementwise_abs(b));
  SAME(T, T, T(T(a * T(0.3)) - T(b * T(4))) + T(1234.5));
  SAME(T, T, a / b);
  SAME(T, T, fused<T>(a, -b, c));
  SAME(T, T, __builtin_elementwise_sqrt(a));
  SAME(T, T, __builtin_elementwise_floor(a));
  SAME(T, T, __builtin_elementwise_ceil(a));
  SAME(T, T, __builtin_elementwise_trunc(a));
  SAME(T, T, __builtin_elementwise_rint(a));
  SAME(T, T, __builtin_elementwise_round(a));
  SAME(T, T, a < b ? -c : __builtin_elementwise_copysign(a, b));
  CLOSE(T, T, __builtin_elementwise_min(__builtin_elementwise_max(a, b), c), fmin(fmax(f64(a), f64(b)), f64(c)), 0);
  CLOSE(T, T, __builtin_elementwise_min(__builtin_elementwise_max(T(a + b), T(0)), T(1)), fmin(fmax(f64(T(a + b)), 0), 1), 0);
  SAME(u32, T, (a < b) | (a <= c) << 1 | (b == c) << 2 | !(a > b) << 3 | !(b >= c) << 4 | (a != c) << 5 |
                   (a < c || a > c) << 6 | __builtin_isunordered(a, b) << 7);
  SAME(u32, T, __builtin_isfpclass(a, 0x2a6) | __builtin_isfpclass(b, 0x0cc) << 1 | __builtin_isfpclass(c, 0x1f0) << 2);
  SAME(i32, T, a > T(-30000) && a < T(30000) ? i32(a) + i16(a) : 0);
  SAME(u32, T, a >= 0 && f64(a) < 4294967296.0 ? u32(a) : 0);
  SAME(i64, T, f64(a) > -9e18 && f64(a) < 9e18 ? i64(a) : 0);
  SAME(T, i32, T(a));
  SAME(T, u32, T(T(a) + T(u8(b >> 8))) + T(i16(c)));
  SAME(f32, T, f32(a));
  SAME(f64, T, f64(a));
}

// Rounds to nearest even, as conversions to bfloat16 do.
f32 to_bfloat(f32 value) {
  u32 bits = as<u32>(value);
  return value != value ? value : as<f32>((bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000);
}

void mixed_precision() {
  SAME(f16, f32, f16(a));
  SAME(f32, i64, f32(a));
  SAME(f64, u64, f64(a));
  SAME(f32, two<f16>, fused<f32>(a.y, -f32(b.x), f32(c.x) * 3));
  SAME(two<f16>, two<f16>, a * -b.yx);
  SAME(two<f16>, two<f16>, a + two<f16>{1, 1});
  SAME(two<f16>, two<f16>, two<f16>{fused<f16>(a.x, b.y, c.x), fused<f16>(a.y, b.x, c.y)});
  SAME(two<f32>, two<f32>, a.yx * b - c.xx + 2.0f);
  SAME(two<f32>, two<f32>, __builtin_elementwise_fma(a, -b.yx, c));
  CLOSE(f32, f32, f32(__bf16(__bf16(a) * __bf16(b))), to_bfloat(to_bfloat(a) * to_bfloat(b)), EXACT);
  // Quotients near the ends of the range, where the steps of a division rescale.
  SAME(f32, u32, as<f32>(a & 0x0fffffff) / as<f32>(0x38000000 + (b >> 3)));
  SAME(f32, u32, as<f32>(a & 0x7f7fffff | 0x70000000) / as<f32>(b & 0x7f7fffff));
  SAME(f64, u64, as<f64>(a >> 6) / as<f64>((0x3full << 56) + (b >> 5)));
  SAME(f64, u64, as<f64>(a >> 1 & ~(1ull << 52) | 0x7full << 56) / as<f64>(b >> 1 & ~(1ull << 52)));
}

int main() {
  return run_comparisons({integers<u16, i16>, integers<u32, i32>, integers<u64, i64>, bits, floats<f16>, floats<f32>,
                          floats<f64>, mixed_precision});
}
