// A model on ONNX Runtime's C API, sharing only the slot numbers with opmeter.
#pragma once

#include <dlfcn.h>

#include <functional>
#include <stdexcept>

#include "bare_loop.h"
#include "runtimes/onnxruntime/abi.h"

namespace bare {

namespace ort = opmeter::onnxruntime::abi;

struct Runtime {
  explicit Runtime(const char* path) {
    setenv("ORT_DISABLE_TELEMETRY", "1", 1);
    void* library = dlopen(path, RTLD_NOW);
    if (library == nullptr) throw std::runtime_error(dlerror());
    base = reinterpret_cast<const ort::Base* (*)()>(dlsym(library, "OrtGetApiBase"))();
    table = base->table(ort::kOldestVersion);
    Call(ort::kCreateEnv, 3, "bare", &env);
    Call(ort::kGetAllocatorWithDefaultOptions, &allocator);
  }

  template <typename Signature>
  Signature* operator[](ort::Slot<Signature> slot) const {
    return reinterpret_cast<Signature*>(table[slot.index]);
  }

  void Check(const ort::Error* error) const {
    if (error != nullptr) throw std::runtime_error((*this)[ort::kGetErrorMessage](error));
  }
  void Call(auto slot, auto... arguments) const { Check((*this)[slot](arguments...)); }

  const ort::Base* base = nullptr;
  void* const* table = nullptr;
  ort::Env* env = nullptr;
  ort::Allocator* allocator = nullptr;
};

struct Input {
  std::string name;
  ort::Value* value = nullptr;
};

inline std::vector<Input> ReadInputs(const Runtime& runtime, const char* path) {
  std::vector<Input> inputs;
  for (const Array& array : ReadArrays(path)) {
    Input input{array.name};
    runtime.Call(ort::kCreateTensorAsOrtValue, runtime.allocator, array.shape.data(),
                 array.shape.size(), array.onnx_type, &input.value);
    void* data = nullptr;
    runtime.Call(ort::kGetTensorMutableData, input.value, &data);
    array.bytes.copy(static_cast<char*>(data), array.bytes.size());
    inputs.push_back(input);
  }
  return inputs;
}

class Model {
 public:
  Model(
      const Runtime& runtime, const char* path, int threads, const std::vector<Input>& inputs,
      const std::function<void(ort::Options*)>& prepare = [](ort::Options*) {})
      : runtime_(&runtime) {
    ort::Options* options = nullptr;
    runtime.Call(ort::kCreateSessionOptions, &options);
    runtime.Call(ort::kSetIntraOpNumThreads, options, threads);
    prepare(options);
    runtime.Call(ort::kCreateSession, runtime.env, path, options, &session_);
    for (const Input& input : inputs) {
      input_names_.push_back(input.name.c_str());
      inputs_.push_back(input.value);
    }
    std::size_t count = 0;
    runtime.Call(ort::kSessionGetOutputCount, session_, &count);
    output_names_.resize(count);
    for (std::size_t i = 0; i < count; ++i) {
      runtime.Call(ort::kSessionGetOutputName, session_, i, runtime.allocator, &output_names_[i]);
    }
  }

  void Run(int runs, std::vector<Clock::duration>& latencies) {
    Run(runs, latencies, (*runtime_)[ort::kRun]);
  }

  // `call` stands for the runtime's Run.
  void Run(int runs, std::vector<Clock::duration>& latencies, auto call) {
    // Its own, since several threads may call at once.
    std::vector<ort::Value*> outputs(output_names_.size());
    for (int run = 0; run < runs; ++run) {
      const Clock::time_point start = Clock::now();
      runtime_->Check(call(session_, nullptr, input_names_.data(), inputs_.data(), inputs_.size(),
                           output_names_.data(), outputs.size(), outputs.data()));
      for (ort::Value*& output : outputs) {
        (*runtime_)[ort::kReleaseValue](output);
        output = nullptr;
      }
      latencies.push_back(Clock::now() - start);
    }
  }

 private:
  const Runtime* runtime_;
  ort::Session* session_ = nullptr;
  std::vector<const char*> input_names_;
  std::vector<const ort::Value*> inputs_;
  std::vector<char*> output_names_;
};

}  // namespace bare
