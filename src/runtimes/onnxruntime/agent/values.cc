#include "runtimes/onnxruntime/agent/values.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace opmeter::onnxruntime {
namespace {

using enum ElementType;

// Indexed by ONNX's number for the type.
constexpr std::array kElementTypes = {kUnknown, kFloat32, kUint8,   kInt8,    kUint16,  kInt16,
                                      kInt32,   kInt64,   kString,  kBool,    kFloat16, kFloat64,
                                      kUint32,  kUint64,  kUnknown, kUnknown, kBfloat16};

Status ReadStrings(const Library& library, const abi::Value* value, Tensor& tensor) {
  std::size_t length = 0;
  OPMETER_TRY(library.Call(abi::kGetStringTensorDataLength, value, &length));
  std::string text(length, '\0');
  std::vector<std::size_t> offsets(ByteSize(kUint8, tensor.shape).value_or(0));
  OPMETER_TRY(library.Call(abi::kGetStringTensorContent, value, text.data(), length, offsets.data(),
                           offsets.size()));
  offsets.push_back(length);
  for (std::size_t i = 0; i + 1 < offsets.size(); ++i)
    tensor.strings.push_back(text.substr(offsets[i], offsets[i + 1] - offsets[i]));
  return {};
}

}  // namespace

std::vector<const char*> Pointers(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers(strings.size());
  std::ranges::transform(strings, pointers.begin(), [](const auto& text) { return text.c_str(); });
  return pointers;
}

Result<TensorSpec> SpecOf(const Library& library, const abi::TensorInfo* info) {
  TensorSpec spec;
  int type = 0;
  std::size_t rank = 0;
  OPMETER_TRY(library.Call(abi::kGetTensorElementType, info, &type));
  OPMETER_TRY(library.Call(abi::kGetDimensionsCount, info, &rank));
  Shape sizes(rank);
  std::vector<const char*> names(rank);
  OPMETER_TRY(library.Call(abi::kGetDimensions, info, sizes.data(), rank));
  OPMETER_TRY(library.Call(abi::kGetSymbolicDimensions, info, names.data(), rank));
  if (type < std::ssize(kElementTypes)) spec.type = kElementTypes[type];
  for (std::size_t axis = 0; axis < rank; ++axis) {
    spec.dimensions.push_back(
        {sizes[axis] < 0 ? std::nullopt : std::optional(sizes[axis]), names[axis]});
  }
  return spec;
}

Result<Owned<abi::Value>> NewValue(const Library& library, abi::Allocator* allocator,
                                   ElementType type, const Shape& shape) {
  const auto number =
      static_cast<int>(std::ranges::find(kElementTypes, type) - kElementTypes.begin());
  return library.Create(abi::kReleaseValue, abi::kCreateTensorAsOrtValue, allocator, shape.data(),
                        shape.size(), number);
}

Result<Owned<abi::Value>> ToValue(const Library& library, const Tensor& tensor) {
  OPMETER_ASSIGN(auto value, NewValue(library, library.allocator(), tensor.type, tensor.shape));
  if (tensor.type == kString) {
    OPMETER_TRY(library.Call(abi::kFillStringTensor, value.get(), Pointers(tensor.strings).data(),
                             tensor.strings.size()));
  } else if (!tensor.bytes.empty()) {
    OPMETER_CHECK(ByteSize(tensor.type, tensor.shape) == tensor.bytes.size());
    void* data = nullptr;
    OPMETER_TRY(library.Call(abi::kGetTensorMutableData, value.get(), &data));
    std::memcpy(data, tensor.bytes.data(), tensor.bytes.size());
  }
  return value;
}

Result<Tensor> FromValue(const Library& library, abi::Value* value) {
  int is_tensor = 0;
  OPMETER_TRY(library.Call(abi::kIsTensor, value, &is_tensor));
  if (is_tensor == 0) return Tensor();
  OPMETER_ASSIGN(const auto info,
                 library.Create(abi::kReleaseTensorInfo, abi::kGetTensorTypeAndShape, value));
  OPMETER_ASSIGN(const TensorSpec spec, SpecOf(library, info.get()));
  Tensor tensor{.type = spec.type};
  for (const Dimension& dimension : spec.dimensions)
    tensor.shape.push_back(dimension.size.value_or(0));
  if (tensor.type == kString) {
    OPMETER_TRY(ReadStrings(library, value, tensor));
  } else if (tensor.type != kUnknown) {
    void* data = nullptr;
    OPMETER_TRY(library.Call(abi::kGetTensorMutableData, value, &data));
    const std::size_t size = ByteSize(tensor.type, tensor.shape).value_or(0);
    if (size > 0) tensor.bytes.assign(static_cast<const char*>(data), size);
  }
  return tensor;
}

}  // namespace opmeter::onnxruntime
