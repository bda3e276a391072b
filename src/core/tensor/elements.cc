#include "core/tensor/elements.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "base/panic.h"

namespace opmeter {
namespace {

// The upper half of a float32.
struct Bfloat16 {
  Bfloat16() = default;
  explicit Bfloat16(double value)
      : bits(std::bit_cast<std::uint32_t>(static_cast<float>(value)) >> 16) {}
  explicit operator double() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

  std::uint16_t bits = 0;
};

#ifdef __aarch64__
using Float16 = __fp16;  // g++ 12 has _Float16 on x86-64 only.
#else
using Float16 = _Float16;
#endif

// Calls `use` with a std::type_identity of the C++ type for these elements.
auto WithType(ElementType type, auto use) {
  using std::type_identity;
  switch (type) {
    case ElementType::kInt8:
      return use(type_identity<std::int8_t>());
    case ElementType::kInt16:
      return use(type_identity<std::int16_t>());
    case ElementType::kInt32:
      return use(type_identity<std::int32_t>());
    case ElementType::kInt64:
      return use(type_identity<std::int64_t>());
    case ElementType::kBool:
    case ElementType::kUint8:
      return use(type_identity<std::uint8_t>());
    case ElementType::kUint16:
      return use(type_identity<std::uint16_t>());
    case ElementType::kUint32:
      return use(type_identity<std::uint32_t>());
    case ElementType::kUint64:
      return use(type_identity<std::uint64_t>());
    case ElementType::kFloat16:
      return use(type_identity<Float16>());
    case ElementType::kBfloat16:
      return use(type_identity<Bfloat16>());
    case ElementType::kFloat32:
      return use(type_identity<float>());
    case ElementType::kFloat64:
      return use(type_identity<double>());
    case ElementType::kString:
    case ElementType::kUnknown:
      break;
  }
  Panic("the elements are not numbers");
}

}  // namespace

double GetElement(const Tensor& tensor, std::size_t position) {
  return WithType(tensor.type, [&]<typename T>(std::type_identity<T>) {
    T element{};
    std::memcpy(static_cast<void*>(&element), &tensor.bytes[position * sizeof(T)], sizeof(T));
    return static_cast<double>(element);
  });
}

void SetElement(Tensor& tensor, std::size_t position, double value) {
  if (tensor.type == ElementType::kBool) value = value != 0 ? 1 : 0;
  WithType(tensor.type, [&]<typename T>(std::type_identity<T>) {
    if constexpr (std::is_integral_v<T>) {
      using Limits = std::numeric_limits<T>;
      const bool fits = value >= static_cast<double>(Limits::min()) &&
                        value < static_cast<double>(Limits::max()) + 1;
      if (!fits) value = 0;
    }
    const auto element = static_cast<T>(value);
    std::memcpy(&tensor.bytes[position * sizeof(T)], &element, sizeof(T));
  });
}

bool SetExactly(Tensor& tensor, std::size_t position, double value) {
  SetElement(tensor, position, value);
  // Past 2^53 a double may already have lost the integer that it was read from.
  return IsFloat(tensor.type) ||
         (GetElement(tensor, position) == value && std::abs(value) < 0x1p53);
}

std::int64_t LargestInteger(ElementType type) {
  const bool is_signed = type <= ElementType::kInt64;
  const int bits = std::min(static_cast<int>(SizeOf(type)) * 8 - (is_signed ? 1 : 0), 63);
  return static_cast<std::int64_t>((std::uint64_t{1} << bits) - 1);
}

}  // namespace opmeter
