#pragma once

#include <span>

#include "runtimes/onnxruntime/agent/library.h"
#include "runtimes/session.h"

namespace opmeter::onnxruntime {

struct LoadedModel {
  Library library;
  Owned<abi::Session> handle;
  std::string profile_folder;
  BackendFacts backend;
  int threads;  // As asked.
};

class OrtSession : public Session {
 public:
  explicit OrtSession(LoadedModel model) : model_(std::move(model)) {}

  // Call it first. With no wanted outputs, all are computed.
  Status ReadSignature(const std::vector<std::string>& wanted);

  const std::vector<TensorSpec>& inputs() const override { return specs_; }
  BackendFacts backend() const override { return model_.backend; }
  int CountThreads(int started) const override;
  Status SetInputs(const std::vector<Tensor>& inputs) override;
  Status Run() override { return RunWith(nullptr, nullptr); }
  Result<std::vector<Tensor>> RunForOutputs() override;
  bool profiles_single_runs() const override {
    return library().IsAtLeast(abi::kRunProfilingVersion);
  }
  Status RunProfiled() override;
  Status EndProfiling() override;
  std::optional<std::uint64_t> MostInArena() override;

 protected:
  const Library& library() const { return model_.library; }
  abi::Session* handle() const { return model_.handle.get(); }
  const std::vector<std::string>& output_names() const { return output_names_; }

  // `outputs` has a place for each output name. The runtime fills those that are null.
  Status Call(const abi::RunOptions* options, std::span<const char* const> names,
              std::span<const abi::Value* const> values, std::span<abi::Value*> outputs) const {
    return library().Call(abi::kRun, handle(), options, names.data(), values.data(), values.size(),
                          output_name_pointers_.data(), outputs.size(), outputs.data());
  }
  Status CopyOutputs(const std::vector<abi::Value*>& outputs, std::vector<Tensor>& tensors) const;

  // The memory in which the model reads that input, or writes that output. Null for the host's.
  // They need abi::kPlacesVersion.
  Result<const abi::MemoryInfo*> DeviceOfInput(const std::string& name) const;
  Result<const abi::MemoryInfo*> DeviceOfOutput(const std::string& name) const;

 private:
  // Either argument may be null.
  virtual Status RunWith(const abi::RunOptions* options, std::vector<Tensor>* kept);

  // Calls a function of the session that allocates a string.
  Result<std::string> TakeText(auto slot, auto... arguments) const;
  Result<std::vector<std::string>> Names(auto count_slot, auto name_slot) const;
  Result<TensorSpec> ReadSpec(std::size_t index) const;
  Result<const abi::MemoryInfo*> DeviceOf(auto slot, std::size_t index, std::size_t count) const;

  LoadedModel model_;
  std::size_t profiled_runs_ = 0;
  std::vector<TensorSpec> specs_;
  std::vector<std::string> all_outputs_;  // Wanted or not.

  // Laid out once, as the run takes them, so that timing a run times nothing else.
  std::vector<std::string> input_names_;
  std::vector<const char*> input_name_pointers_;
  std::vector<Owned<abi::Value>> values_;
  std::vector<std::span<char>> input_memory_;  // Of `values_`.
  std::vector<const abi::Value*> input_pointers_;
  std::vector<std::string> output_names_;
  std::vector<const char*> output_name_pointers_;
};

}  // namespace opmeter::onnxruntime
