#include "core/tensor/tensor.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace opmeter {
namespace {

struct TypeFacts {
  std::string_view name;
  std::size_t size;
};

// In the order of ElementType.
constexpr auto kTypes = std::to_array<TypeFacts>({
    {"unknown", 0},
    {"bool", 1},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"float16", 2},
    {"bfloat16", 2},
    {"float32", 4},
    {"float64", 8},
    {"string", sizeof(std::string)},
});
static_assert(kTypes.size() == static_cast<std::size_t>(ElementType::kString) + 1);

}  // namespace

std::string_view NameOf(ElementType type) { return kTypes[static_cast<std::size_t>(type)].name; }
std::size_t SizeOf(ElementType type) { return kTypes[static_cast<std::size_t>(type)].size; }

ElementType TypeNamed(std::string_view name) {
  const auto* const found = std::ranges::find(kTypes, name, &TypeFacts::name);
  return static_cast<ElementType>(found == kTypes.end() ? 0 : found - kTypes.begin());
}

bool IsFloat(ElementType type) {
  return type >= ElementType::kFloat16 && type <= ElementType::kFloat64;
}

bool IsInteger(ElementType type) {
  return type >= ElementType::kInt8 && type <= ElementType::kUint64;
}

std::string FormatShape(const Shape& shape) {
  return shape.empty() ? "scalar" : fmt::format("{}", fmt::join(shape, "x"));
}

std::optional<std::uint64_t> ByteSize(ElementType type, const Shape& shape) {
  std::uint64_t bytes = SizeOf(type);
  for (const std::int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(bytes, size, &bytes)) return std::nullopt;
  }
  return bytes;
}

std::string FormatDimensions(const std::vector<Dimension>& dimensions) {
  std::vector<std::string> parts;
  for (const Dimension& dimension : dimensions) {
    if (dimension.size) {
      parts.push_back(std::to_string(*dimension.size));
    } else {
      parts.push_back(dimension.name.empty() ? "?" : dimension.name);
    }
  }
  return fmt::format("[{}]", fmt::join(parts, ", "));
}

}  // namespace opmeter
