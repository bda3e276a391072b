#include "core/tensor/scale.h"

#include <algorithm>
#include <cmath>

#include "core/tensor/elements.h"

namespace opmeter {
namespace {

Tensor Mapped(const Tensor& from, ElementType type, auto function) {
  const std::size_t count = from.bytes.size() / SizeOf(from.type);
  Tensor to{from.name, type, from.shape, std::string(count * SizeOf(type), '\0')};
  for (std::size_t i = 0; i < count; ++i) SetElement(to, i, function(GetElement(from, i)));
  return to;
}

}  // namespace

Tensor Dequantised(const Tensor& tensor, Scale scale) {
  return Mapped(tensor, ElementType::kFloat32,
                [&](double value) { return scale.step * (value - scale.zero); });
}

Tensor Quantised(const Tensor& tensor, Scale scale, ElementType type) {
  const auto most = static_cast<double>(LargestInteger(type));
  const double least = NameOf(type).starts_with('u') ? 0 : -most - 1;
  return Mapped(tensor, type, [&](double value) {
    return std::clamp(std::round(value / scale.step) + scale.zero, least, most);
  });
}

Tensor Converted(const Tensor& tensor, ElementType type) {
  return tensor.type == type ? tensor : Mapped(tensor, type, [](double value) { return value; });
}

Tensor AsNumbers(const Tensor& tensor, const std::map<std::string, Scale>& scales) {
  const auto scale = scales.find(tensor.name);
  return scale == scales.end() || !IsInteger(tensor.type) ? tensor
                                                          : Dequantised(tensor, scale->second);
}

}  // namespace opmeter
