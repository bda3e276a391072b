#include "formats/onnx/tensor.h"

#include <fmt/format.h>

#include <climits>

#include "formats/onnx/onnx.pb.h"
#include "formats/onnx/types.h"

namespace opmeter::onnx {

Result<Tensor> ValuesOf(const stored::Tensor& stored) {
  const std::string type = TypeName(stored.element_type());
  Tensor tensor{stored.name(),
                TypeNamed(type),
                {stored.shape().begin(), stored.shape().end()},
                stored.raw(),
                {stored.strings().begin(), stored.strings().end()}};
  if (tensor.type == ElementType::kUnknown)
    return Unsupported(
        fmt::format("it holds {} values, which opmeter cannot feed to a model", type));
  // An element is the low bytes of its value.
  const auto append = [&](const auto& values) {
    for (const auto& value : values) {
      tensor.bytes.append(reinterpret_cast<const char*>(&value),
                          std::min(sizeof value, SizeOf(tensor.type)));
    }
  };
  append(stored.floats());
  append(stored.narrow_values());
  append(stored.int64s());
  append(stored.doubles());
  append(stored.unsigned_values());
  const std::size_t size = tensor.type == ElementType::kString
                               ? tensor.strings.size() * SizeOf(tensor.type)
                               : tensor.bytes.size();
  if (ByteSize(tensor.type, tensor.shape) != size) {
    return BadInput(fmt::format("its values do not fill its shape of {}; it may be cut short",
                                FormatShape(tensor.shape)));
  }
  return tensor;
}

Result<Tensor> ReadTensor(std::string_view bytes) {
  stored::Tensor stored;
  if (bytes.size() > INT_MAX ||
      !stored.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      !stored.has_element_type()) {
    return BadInput("it is not an ONNX tensor, or it is cut short");
  }
  return ValuesOf(stored);
}

}  // namespace opmeter::onnx
