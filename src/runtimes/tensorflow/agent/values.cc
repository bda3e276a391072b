#include "runtimes/tensorflow/agent/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "agent/os/os.h"
#include "runtimes/tensorflow/types.h"

namespace opmeter::tensorflow {

Result<Owned<abi::Tensor>> ToValue(const Library& library, const Tensor& tensor) {
  const std::size_t size = tensor.bytes.size() + tensor.strings.size() * sizeof(abi::String);
  abi::Tensor* const value = library[abi::kAllocateTensor](
      NumberOf(tensor.type), tensor.shape.data(), static_cast<int>(tensor.shape.size()), size);
  void* const data = value == nullptr ? nullptr : library[abi::kTensorData](value);
  if (value == nullptr || (data == nullptr && size > 0))
    return TooLarge(fmt::format("TensorFlow cannot allocate input {}", tensor.name));
  std::ranges::copy(tensor.bytes, static_cast<char*>(data));

  const std::span strings(static_cast<abi::String*>(data), tensor.strings.size());
  for (std::size_t i = 0; i < strings.size(); ++i) {
    library[abi::kStringInit](&strings[i]);
    library[abi::kStringCopy](&strings[i], tensor.strings[i].data(), tensor.strings[i].size());
  }
  // A tensor that the caller filled does not own its strings.
  return Owned<abi::Tensor>(
      value,
      [library, strings, memory = std::span(static_cast<char*>(data), size)](abi::Tensor* owned) {
        for (abi::String& string : strings) library[abi::kStringDealloc](&string);
        os::DiscardPages(memory);
        library[abi::kDeleteTensor](owned);
      });
}

Tensor FromValue(const Library& library, const abi::Tensor* value, std::string name) {
  Tensor tensor{std::move(name), TypeNumbered(library[abi::kTensorType](value))};
  if (tensor.type == ElementType::kUnknown) return tensor;
  for (int axis = 0; axis < library[abi::kNumDims](value); ++axis)
    tensor.shape.push_back(library[abi::kDim](value, axis));
  const std::size_t count = ElementCount(tensor.shape).value_or(0);
  if (count == 0) return tensor;
  const void* const data = library[abi::kTensorData](value);
  if (tensor.type != ElementType::kString) {
    tensor.bytes.assign(static_cast<const char*>(data), count * SizeOf(tensor.type));
    return tensor;
  }
  const auto text_of = library[abi::kStringData];
  const auto size_of = library[abi::kStringSize];
  for (const abi::String& string : std::span(static_cast<const abi::String*>(data), count))
    tensor.strings.emplace_back(text_of(&string), size_of(&string));
  return tensor;
}

}  // namespace opmeter::tensorflow
