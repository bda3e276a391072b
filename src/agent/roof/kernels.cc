#include "agent/roof/kernels.h"

#include <cstdint>
#include <utility>

#include "agent/os/os.h"

namespace opmeter::roof {
namespace {

// Enough independent sums to keep every unit busy, and few enough to stay in registers.
#if defined(__x86_64__)
constexpr int kSums = 12;
#else
constexpr int kSums = 24;
#endif
constexpr int kTurns = 4096;

template <typename T, std::size_t kBytes>
struct VectorOf {
  using Type [[gnu::vector_size(kBytes), gnu::may_alias]] = T;
};

// The kernels on vectors of so many bytes. Each is inlined into a function that may use the
// instructions for such vectors.
template <std::size_t kBytes>
struct Loops {
  using Bits = VectorOf<std::uint32_t, kBytes>::Type;

  // Keeps the compiler from dropping the work that led to the vector.
  [[gnu::always_inline]] static void Use(const auto& vector) { asm volatile("" : : "m"(vector)); }

  template <typename Vector, typename... Sums>
  [[gnu::always_inline]] static void Accumulate(Sums... sums) {
    Vector factor{};
    asm volatile("" : "+m"(factor));
    for (int turn = 0; turn < kTurns; ++turn) ((sums = sums * factor + sums), ...);
    Use((sums + ...));
  }

  template <typename T, int... kStart>
  [[gnu::always_inline]] static double Multiply(std::integer_sequence<int, kStart...> /*starts*/) {
    using Vector = VectorOf<T, kBytes>::Type;
    Accumulate<Vector>((Vector{} + T{kStart + 1})...);
    return 2.0 * kSums * kTurns * kBytes / sizeof(T);
  }

  // In four streams, as one stream alone leaves a core waiting for memory.
  [[gnu::always_inline]] static double Read(float* data, std::size_t count) {
    const std::size_t quarter = count * sizeof(float) / kBytes / 4;
    Bits first{};
    Bits second{};
    Bits third{};
    Bits fourth{};
    for (const Bits *at = reinterpret_cast<Bits*>(data), *end = at + quarter; at < end; ++at) {
      first |= at[0];
      second |= at[quarter];
      third |= at[2 * quarter];
      fourth |= at[3 * quarter];
    }
    Use(first | second | third | fourth);
    return static_cast<double>(count * sizeof(float));
  }

  // The copy flips the signs, because the compiler would replace a plain copy with memcpy.
  [[gnu::always_inline]] static double Copy(float* data, std::size_t count) {
    constexpr std::uint32_t kSign = 1U << 31;
    const std::size_t quarter = count * sizeof(float) / kBytes / 4;
    for (Bits *at = reinterpret_cast<Bits*>(data), *end = at + quarter; at < end; ++at) {
      const Bits first = at[0];
      const Bits second = at[quarter];
      at[2 * quarter] = first ^ kSign;
      at[3 * quarter] = second ^ kSign;
    }
    return static_cast<double>(count * sizeof(float));
  }
};

struct Kernels {
  const char* instructions;
  double (*float32)();
  double (*float64)();
  double (*read)(float* data, std::size_t count);
  double (*copy)(float* data, std::size_t count);
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define OPMETER_KERNELS(name, bytes, target)                                               \
  Kernels {                                                                                \
    name,                                                                                  \
        []() __attribute__((target)) {                                                     \
          return Loops<bytes>::Multiply<float>(std::make_integer_sequence<int, kSums>());  \
        },                                                                                 \
        []() __attribute__((target)) {                                                     \
          return Loops<bytes>::Multiply<double>(std::make_integer_sequence<int, kSums>()); \
        },                                                                                 \
        [](float* data, std::size_t count)                                                 \
            __attribute__((target)) { return Loops<bytes>::Read(data, count); },           \
        [](float* data, std::size_t count)                                                 \
            __attribute__((target)) { return Loops<bytes>::Copy(data, count); }            \
  }
// NOLINTEND(bugprone-macro-parentheses)

Kernels ChooseKernels() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) return OPMETER_KERNELS("AVX-512", 64, target("avx512f"));
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return OPMETER_KERNELS("AVX2", 32, target("avx2,fma"));
  if (__builtin_cpu_supports("avx")) return OPMETER_KERNELS("AVX", 32, target("avx"));
  return OPMETER_KERNELS("SSE2", 16, hot);
#elif defined(__aarch64__)
  return OPMETER_KERNELS("NEON", 16, hot);
#else
  return OPMETER_KERNELS("128-bit vectors", 16, hot);
#endif
}

const Kernels& Widest() {
  static const Kernels kKernels = ChooseKernels();
  return kKernels;
}

}  // namespace

const char* Instructions() { return Widest().instructions; }
double MultiplyFloat32() { return Widest().float32(); }
double MultiplyFloat64() { return Widest().float64(); }
double Read(float* data, std::size_t count) { return Widest().read(data, count); }
double Copy(float* data, std::size_t count) { return Widest().copy(data, count); }

// A compiler's vectors have no products of 8-bit integers, so these are the runtimes' own
// instructions. A step adds to register \r. Integers take the same time whatever the registers
// hold.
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
  static const bool kHasSme = os::HasFeature(" sme");
  static const bool kHasMatrices = os::HasFeature(" i8mm");
  static const bool kHasDotProducts = os::HasFeature(" asimddp");
  if (kHasSme) return 0;
  if (kHasMatrices) return OPMETER_REPEAT("0x4e81a400", 32);     // smmla \r, v0, v1
  if (kHasDotProducts) return OPMETER_REPEAT("0x4e819400", 16);  // sdot \r, v0, v1
  return 0;
}

#else

double MultiplyInt8() { return 0; }

#endif

}  // namespace opmeter::roof
