#include "runner/roof/kernels.h"

#include <utility>

#if defined(__aarch64__)
#include <sys/auxv.h>
#endif

// Highway includes this file once more for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runner/roof/kernels.cc"
#include <hwy/foreach_target.h>
// This comment keeps the two in order.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace opmeter::roof::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Enough independent sums to keep every unit busy, and few enough to stay in registers.
constexpr int kSums = HWY_ARCH_X86 ? 12 : 24;
constexpr int kTurns = 4096;

// Keeps the compiler from dropping the work that led to this.
template <typename D>
HWY_INLINE void Use(D d, hn::Vec<D> vector) {
  [[maybe_unused]] const volatile auto sum = hn::GetLane(hn::SumOfLanes(d, vector));
}

// The sums are a pack, as vectors of no fixed size cannot be in an array.
template <typename D, typename... Sums>
HWY_INLINE void Accumulate(D d, Sums... sums) {
  const volatile hn::TFromD<D> unforeseen = 0;
  const auto factor = hn::Set(d, unforeseen);
  for (int turn = 0; turn < kTurns; ++turn) ((sums = hn::MulAdd(sums, factor, sums)), ...);
  auto all = hn::Zero(d);
  ((all = hn::Add(all, sums)), ...);
  Use(d, all);
}

template <typename T, int... kStart>
double Multiply(std::integer_sequence<int, kStart...> /*starts*/) {
  const hn::ScalableTag<T> d;
  Accumulate(d, hn::Set(d, T{kStart + 1})...);
  return 2.0 * kSums * kTurns * static_cast<double>(hn::Lanes(d));
}

}  // namespace

const char* TargetName() { return hwy::TargetName(HWY_TARGET); }

double Float32() { return Multiply<float>(std::make_integer_sequence<int, kSums>()); }

double Float64() {
#if HWY_HAVE_FLOAT64
  return Multiply<double>(std::make_integer_sequence<int, kSums>());
#else
  return 0;
#endif
}

// In four streams, as one alone leaves a core waiting for memory.
double ReadAll(float* data, std::size_t count) {
  const hn::ScalableTag<float> d;
  const std::size_t quarter = count / 4;
  auto first = hn::Zero(d);
  auto second = first;
  auto third = first;
  auto fourth = first;
  for (const float* at = data; at < data + quarter; at += hn::Lanes(d)) {
    first = hn::Or(first, hn::Load(d, at));
    second = hn::Or(second, hn::Load(d, at + quarter));
    third = hn::Or(third, hn::Load(d, at + 2 * quarter));
    fourth = hn::Or(fourth, hn::Load(d, at + 3 * quarter));
  }
  Use(d, hn::Or(hn::Or(first, second), hn::Or(third, fourth)));
  return static_cast<double>(count * sizeof(float));
}

// It negates, or the compiler would call memcpy.
double CopyHalf(float* data, std::size_t count) {
  const hn::ScalableTag<float> d;
  const std::size_t quarter = count / 4;
  for (float* at = data; at < data + quarter; at += hn::Lanes(d)) {
    const auto first = hn::Load(d, at);
    const auto second = hn::Load(d, at + quarter);
    hn::Store(hn::Neg(first), d, at + 2 * quarter);
    hn::Store(hn::Neg(second), d, at + 3 * quarter);
  }
  return static_cast<double>(count * sizeof(float));
}

}  // namespace opmeter::roof::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include <string_view>

namespace opmeter::roof {

HWY_EXPORT(TargetName);
HWY_EXPORT(Float32);
HWY_EXPORT(Float64);
HWY_EXPORT(ReadAll);
HWY_EXPORT(CopyHalf);

const char* Instructions() {
  const char* const name = HWY_DYNAMIC_DISPATCH(TargetName)();
  return std::string_view(name).starts_with("AVX3") ? "AVX-512" : name;
}

double MultiplyFloat32() { return HWY_DYNAMIC_DISPATCH(Float32)(); }
double MultiplyFloat64() { return HWY_DYNAMIC_DISPATCH(Float64)(); }
double Read(float* data, std::size_t count) { return HWY_DYNAMIC_DISPATCH(ReadAll)(data, count); }
double Copy(float* data, std::size_t count) { return HWY_DYNAMIC_DISPATCH(CopyHalf)(data, count); }

// Highway 1.0 has no products of 8-bit integers, so these are the runtimes' own instructions. A
// step adds to register \r. Integers take the same time whatever the registers hold.
#if defined(__x86_64__)

#define OPMETER_REPEAT(step, multiply_adds)                                                       \
  [] {                                                                                            \
    int turns = 4096;                                                                             \
    const double flops = 2.0 * 12 * turns * (multiply_adds);                                      \
    asm volatile("1: .irp r,0,1,2,3,4,5,6,7,8,9,10,11\n" step                                     \
                 "\n.endr\n dec %0\n jnz 1b\n"                                                    \
                 "vzeroupper"                                                                     \
                 : "+r"(turns)::"cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6",     \
                   "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"); \
    return flops;                                                                                 \
  }()
#define OPMETER_DOT(v) "vpdpbusd %%" v "15, %%" v "14, %%" v "\\r"
#define OPMETER_WIDEN(v)                                                             \
  "vpmaddubsw %%" v "15, %%" v "14, %%" v "12\n vpmaddwd %%" v "13, %%" v "12, %%" v \
  "12\n"                                                                             \
  "vpaddd %%" v "12, %%" v "\\r, %%" v "\\r"

double MultiplyInt8() {
  if (__builtin_cpu_supports("amx-int8")) return 0;
  if (__builtin_cpu_supports("avx512vnni")) return OPMETER_REPEAT(OPMETER_DOT("zmm"), 64);
  if (__builtin_cpu_supports("avxvnni")) return OPMETER_REPEAT("%{vex%} " OPMETER_DOT("ymm"), 32);
  if (__builtin_cpu_supports("avx512bw")) return OPMETER_REPEAT(OPMETER_WIDEN("zmm"), 64);
  if (__builtin_cpu_supports("avx2")) return OPMETER_REPEAT(OPMETER_WIDEN("ymm"), 32);
  return 0;
}

#elif defined(__aarch64__)

// The steps are given by their encodings, which any assembler takes for any architecture.
#define OPMETER_REPEAT(step, multiply_adds)                                                        \
  [] {                                                                                             \
    long turns = 4096;                                                                             \
    const double flops = 2.0 * 16 * turns * (multiply_adds);                                       \
    asm volatile(                                                                                  \
        "1: .irp r,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"                              \
        ".inst " step " + \\r\n.endr\n subs %0, %0, 1\n b.ne 1b"                                   \
        : "+r"(turns)::"cc", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", \
          "v26", "v27", "v28", "v29", "v30", "v31");                                               \
    return flops;                                                                                  \
  }()

double MultiplyInt8() {
  constexpr unsigned long kDotProducts = 1UL << 20;  // Of AT_HWCAP.
  constexpr unsigned long kMatrices = 1UL << 13;     // Of AT_HWCAP2, like the next.
  constexpr unsigned long kSme = 1UL << 23;
  static const unsigned long kFirst = getauxval(AT_HWCAP);
  static const unsigned long kSecond = getauxval(AT_HWCAP2);
  if ((kSecond & kSme) != 0) return 0;
  if ((kSecond & kMatrices) != 0) return OPMETER_REPEAT("0x4e81a400", 32);    // smmla \r, v0, v1
  if ((kFirst & kDotProducts) != 0) return OPMETER_REPEAT("0x4e819400", 16);  // sdot \r, v0, v1
  return 0;
}

#else

double MultiplyInt8() { return 0; }

#endif

}  // namespace opmeter::roof
#endif
