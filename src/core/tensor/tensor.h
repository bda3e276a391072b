#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opmeter {

enum class ElementType : std::uint8_t {
  kUnknown,
  kBool,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kFloat16,
  kBfloat16,
  kFloat32,
  kFloat64,
  kString,
};

// NumPy's name, such as "float32".
std::string_view NameOf(ElementType type);
// kUnknown for any other name.
ElementType TypeNamed(std::string_view name);
// Bytes per element. For a string, the size of its handle.
std::size_t SizeOf(ElementType type);
bool IsFloat(ElementType type);
bool IsInteger(ElementType type);

using Shape = std::vector<std::int64_t>;

// "1x3x48x320", or "scalar".
std::string FormatShape(const Shape& shape);
// These two give nothing if a size is negative or the product overflows.
std::optional<std::uint64_t> ByteSize(ElementType type, const Shape& shape);
inline std::optional<std::uint64_t> ElementCount(const Shape& shape) {
  return ByteSize(ElementType::kUint8, shape);
}

// Dense, row-major and little-endian.
struct Tensor {
  std::string name;
  ElementType type = ElementType::kUnknown;
  Shape shape;
  std::string bytes;
  std::vector<std::string> strings;  // Instead of `bytes`, for kString.
};

struct Dimension {
  std::optional<std::int64_t> size;  // Nothing where it is free.
  std::string name;                  // May be empty.
};

// What a model says of one input or output.
struct TensorSpec {
  std::string name;
  ElementType type = ElementType::kUnknown;  // kUnknown for a sequence, a map or a rare type.
  std::vector<Dimension> dimensions;
  std::string tensor;  // Its name in the graph, where `name` is that of a signature.

  // A runtime reports an input of unknown rank as a scalar, so that takes any shape.
  bool Takes(const Shape& shape) const {
    const auto fits = [](const Dimension& dimension, std::int64_t size) {
      return dimension.size.value_or(size) == size;
    };
    return dimensions.empty() || std::ranges::equal(dimensions, shape, fits);
  }
};

// "batchx3x?x?" would be hard to read, so: "[batch, 3, ?, ?]".
std::string FormatDimensions(const std::vector<Dimension>& dimensions);

}  // namespace opmeter
