#include "runtimes/onnxruntime/app/inputs.h"

#include <array>
#include <cstdlib>

#include "base/allocate.h"

namespace opmeter::hooks::ort {
namespace {

using Sizes = std::array<std::int64_t, 16>;

bool IsInOwnMemory(const Api& api, const abi::Value* value) {
  const abi::MemoryInfo* memory = nullptr;
  const char* name = nullptr;
  return api.Try(abi::kGetTensorMemoryInfo, value, &memory) &&
         api.Try(abi::kMemoryInfoGetName, memory, &name) && OrEmpty(name) == "Cpu";
}

bool Describe(const Api& api, const abi::Value* value, Sizes& sizes, opmeter_front_tensor& tensor) {
  // By ONNX's numbers. Each ends in the size of an element.
  constexpr std::array kTypes = {"",    "<f4", "|u1", "|i1", "<u2", "<i2", "<i4",
                                 "<i8", "",    "|b1", "<f2", "<f8", "<u4", "<u8"};
  int is_tensor = 0;
  abi::TensorInfo* info = nullptr;
  if (value == nullptr || !api.Try(abi::kIsTensor, value, &is_tensor) || is_tensor == 0 ||
      !IsInOwnMemory(api, value) || !api.Try(abi::kGetTensorTypeAndShape, value, &info))
    return false;
  int type = 0;
  api.Try(abi::kGetTensorElementType, info, &type);
  api.Try(abi::kGetDimensionsCount, info, &tensor.rank);
  api.Try(abi::kGetDimensions, info, sizes.data(), std::min(tensor.rank, sizes.size()));
  api[abi::kReleaseTensorInfo](info);
  void* bytes = nullptr;
  if (type < 0 || type >= std::ssize(kTypes) || *kTypes[type] == '\0' ||
      tensor.rank > sizes.size() ||
      !api.Try(abi::kGetTensorMutableData, const_cast<abi::Value*>(value), &bytes))
    return false;
  tensor.type = kTypes[type];
  tensor.shape = sizes.data();
  tensor.bytes = bytes;
  tensor.size = tensor.type[2] - '0';
  for (const std::int64_t size : std::span(sizes).first(tensor.rank)) tensor.size *= size;
  return true;
}

}  // namespace

void KeepInputs(const Api& api, const telemetry::WantedInputs& wanted, const char* const* names,
                std::span<const abi::Value* const> values) {
  if (wanted.recording == nullptr || values.empty()) return;
  const Allocated<Sizes> sizes(static_cast<Sizes*>(std::calloc(values.size(), sizeof(Sizes))));
  const Allocated<opmeter_front_tensor> tensors(
      static_cast<opmeter_front_tensor*>(std::calloc(values.size(), sizeof(opmeter_front_tensor))));
  if (sizes == nullptr || tensors == nullptr) return;
  for (std::size_t i = 0; i < values.size(); ++i) {
    tensors.get()[i].name = names[i];
    if (!Describe(api, values[i], sizes.get()[i], tensors.get()[i])) return;
  }
  telemetry::KeepInputs(wanted, {tensors.get(), values.size()});
}

}  // namespace opmeter::hooks::ort
