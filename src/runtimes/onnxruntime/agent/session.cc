#include "runtimes/onnxruntime/agent/session.h"

#include <fmt/format.h>

#include <algorithm>

#include "agent/os/os.h"
#include "runtimes/onnxruntime/agent/values.h"
#include "runtimes/output_names.h"

namespace opmeter::onnxruntime {

Result<std::string> OrtSession::TakeText(auto slot, auto... arguments) const {
  char* text = nullptr;
  OPMETER_TRY(library().Call(slot, handle(), arguments..., library().allocator(), &text));
  std::string copy = text;
  OPMETER_TRY(library().Call(abi::kAllocatorFree, library().allocator(), text));
  return copy;
}

Result<std::vector<std::string>> OrtSession::Names(auto count_slot, auto name_slot) const {
  std::size_t count = 0;
  OPMETER_TRY(library().Call(count_slot, handle(), &count));
  std::vector<std::string> names(count);
  for (std::size_t i = 0; i < count; ++i) {
    OPMETER_ASSIGN(names[i], TakeText(name_slot, i));
  }
  return names;
}

Result<TensorSpec> OrtSession::ReadSpec(std::size_t index) const {
  OPMETER_ASSIGN(const auto info, library().Create(abi::kReleaseTypeInfo,
                                                   abi::kSessionGetInputTypeInfo, handle(), index));
  const abi::TensorInfo* tensor = nullptr;
  OPMETER_TRY(library().Call(abi::kCastTypeInfoToTensorInfo, info.get(), &tensor));
  return tensor == nullptr ? TensorSpec() : SpecOf(library(), tensor);
}

Status OrtSession::ReadSignature(const std::vector<std::string>& wanted) {
  OPMETER_ASSIGN(const auto names, Names(abi::kSessionGetInputCount, abi::kSessionGetInputName));
  for (std::size_t i = 0; i < names.size(); ++i) {
    OPMETER_ASSIGN(specs_.emplace_back(), ReadSpec(i));
    specs_.back().name = names[i];
  }
  OPMETER_ASSIGN(all_outputs_, Names(abi::kSessionGetOutputCount, abi::kSessionGetOutputName));
  OPMETER_TRY(CheckOutputNames(wanted, all_outputs_));
  output_names_ = wanted.empty() ? all_outputs_ : wanted;
  output_name_pointers_ = Pointers(output_names_);
  return {};
}

Result<const abi::MemoryInfo*> OrtSession::DeviceOf(auto slot, std::size_t index,
                                                    std::size_t count) const {
  std::vector<const abi::MemoryInfo*> places(count);
  OPMETER_TRY(library().Call(slot, handle(), places.data(), count));
  OPMETER_CHECK(index < count);
  const abi::MemoryInfo* const place = places[index];
  constexpr int kHost = 0;
  int type = kHost;
  if (place != nullptr) library()[abi::kMemoryInfoGetDeviceType](place, &type);
  return type == kHost ? nullptr : place;
}

Result<const abi::MemoryInfo*> OrtSession::DeviceOfInput(const std::string& name) const {
  return DeviceOf(abi::kSessionGetMemoryInfoForInputs,
                  std::ranges::find(specs_, name, &TensorSpec::name) - specs_.begin(),
                  specs_.size());
}

Result<const abi::MemoryInfo*> OrtSession::DeviceOfOutput(const std::string& name) const {
  return DeviceOf(abi::kSessionGetMemoryInfoForOutputs,
                  std::ranges::find(all_outputs_, name) - all_outputs_.begin(),
                  all_outputs_.size());
}

// The pool is the threads that the runtime started and the caller's. A backend other than the CPU
// starts threads of its own too.
int OrtSession::CountThreads(int started) const {
  return model_.threads > 0 ? model_.threads : model_.backend.name.empty() ? started + 1 : 0;
}

Status OrtSession::SetInputs(const std::vector<Tensor>& inputs) {
  input_names_.clear();
  input_pointers_.clear();
  for (const std::span<char> old : std::exchange(input_memory_, {})) os::DiscardPages(old);
  values_.clear();
  for (const Tensor& tensor : inputs) {
    OPMETER_ASSIGN(Owned<abi::Value> value, ToValue(library(), tensor));
    if (!tensor.bytes.empty()) {
      void* data = nullptr;
      OPMETER_TRY(library().Call(abi::kGetTensorMutableData, value.get(), &data));
      input_memory_.emplace_back(static_cast<char*>(data), tensor.bytes.size());
    }
    input_names_.push_back(tensor.name);
    input_pointers_.push_back(value.get());
    values_.push_back(std::move(value));
  }
  input_name_pointers_ = Pointers(input_names_);
  return {};
}

Result<std::vector<Tensor>> OrtSession::RunForOutputs() {
  std::vector<Tensor> outputs;
  OPMETER_TRY(RunWith(nullptr, &outputs));
  return outputs;
}

Status OrtSession::RunProfiled() {
  if (!profiles_single_runs()) return Run();
  OPMETER_ASSIGN(const auto options,
                 library().Create(abi::kReleaseRunOptions, abi::kCreateRunOptions));
  // The runtime adds only a time in milliseconds, which two runs can share.
  const std::string prefix = fmt::format("{}/{:08}", model_.profile_folder, profiled_runs_++);
  OPMETER_TRY(library().Call(abi::kRunOptionsEnableProfiling, options.get(),
                             os::NativePath(prefix.c_str()).c_str()));
  return RunWith(options.get(), nullptr);
}

Status OrtSession::EndProfiling() {
  return profiles_single_runs() ? Status() : TakeText(abi::kSessionEndProfiling).status();
}

std::optional<std::uint64_t> OrtSession::MostInArena() {
  constexpr int kArenaAllocator = 1;
  if (!library().IsAtLeast(abi::kStatisticsVersion)) return std::nullopt;
  const auto host =
      library().Create(abi::kReleaseMemoryInfo, abi::kCreateCpuMemoryInfo, kArenaAllocator, 0);
  if (!host.ok()) return std::nullopt;
  const auto arena =
      library().Create(abi::kReleaseAllocator, abi::kCreateAllocator, handle(), host->get());
  if (!arena.ok()) return std::nullopt;
  const auto counts =
      library().Create(abi::kReleaseKeyValuePairs, abi::kAllocatorGetStats, arena->get());
  if (!counts.ok()) return std::nullopt;
  const char* const most = library()[abi::kGetKeyValue](counts->get(), "MaxInUse");
  const char* const idle = library()[abi::kGetKeyValue](counts->get(), "InUse");
  if (most == nullptr || idle == nullptr) return std::nullopt;
  // The arena also holds the weights.
  return std::strtoull(most, nullptr, 10) - std::strtoull(idle, nullptr, 10);
}

Status OrtSession::RunWith(const abi::RunOptions* options, std::vector<Tensor>* kept) {
  thread_local std::vector<abi::Value*> outputs;
  outputs.resize(output_names_.size());
  Status status = Call(options, input_name_pointers_, input_pointers_, outputs);
  if (kept != nullptr && status.ok()) status = CopyOutputs(outputs, *kept);
  for (abi::Value*& output : outputs) library()[abi::kReleaseValue](std::exchange(output, nullptr));
  return status;
}

Status OrtSession::CopyOutputs(const std::vector<abi::Value*>& outputs,
                               std::vector<Tensor>& tensors) const {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    OPMETER_ASSIGN(tensors.emplace_back(), FromValue(library(), outputs[i]));
    tensors.back().name = output_names_[i];
  }
  return {};
}

}  // namespace opmeter::onnxruntime
