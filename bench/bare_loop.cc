// The peer: a plain loop over ONNX Runtime's C API, sharing only the slot numbers with opmeter.
//
//   bare_loop LIBRARY THREADS RUNS INPUTS MODEL...
//
// INPUTS is a file for bare::ReadArrays. It prints each model's median latency in nanoseconds. A
// fifth as many runs come first as warm-up. Several models take turns in short blocks.
#include "bare_loop.h"

#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "runtimes/onnxruntime/abi.h"

namespace {

namespace ort = opmeter::onnxruntime::abi;
using bare::Clock;

struct Runtime {
  explicit Runtime(const char* path) {
    setenv("ORT_DISABLE_TELEMETRY", "1", 1);
    void* library = dlopen(path, RTLD_NOW);
    if (library == nullptr) throw std::runtime_error(dlerror());
    table = reinterpret_cast<const ort::Base* (*)()>(dlsym(library, "OrtGetApiBase"))()->table(
        ort::kOldestVersion);
    Call(ort::kCreateEnv, 3, "bare", &env);
    Call(ort::kGetAllocatorWithDefaultOptions, &allocator);
  }

  template <typename Signature>
  Signature* operator[](ort::Slot<Signature> slot) const {
    return reinterpret_cast<Signature*>(table[slot.index]);
  }

  void Call(auto slot, auto... arguments) const {
    if (const ort::Error* error = (*this)[slot](arguments...)) {
      throw std::runtime_error((*this)[ort::kGetErrorMessage](error));
    }
  }

  void* const* table = nullptr;
  ort::Env* env = nullptr;
  ort::Allocator* allocator = nullptr;
};

struct Input {
  std::string name;
  ort::Value* value = nullptr;
};

std::vector<Input> ReadInputs(const Runtime& runtime, const char* path) {
  std::vector<Input> inputs;
  for (const bare::Array& array : bare::ReadArrays(path)) {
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
  Model(const Runtime& runtime, const char* path, int threads, const std::vector<Input>& inputs)
      : runtime_(&runtime) {
    ort::Options* options = nullptr;
    runtime.Call(ort::kCreateSessionOptions, &options);
    runtime.Call(ort::kSetIntraOpNumThreads, options, threads);
    runtime.Call(ort::kCreateSession, runtime.env, path, options, &session_);
    for (const Input& input : inputs) {
      input_names_.push_back(input.name.c_str());
      inputs_.push_back(input.value);
    }
    std::size_t count = 0;
    runtime.Call(ort::kSessionGetOutputCount, session_, &count);
    output_names_.resize(count);
    outputs_.resize(count);
    for (std::size_t i = 0; i < count; ++i) {
      runtime.Call(ort::kSessionGetOutputName, session_, i, runtime.allocator, &output_names_[i]);
    }
  }

  void Run(int runs, std::vector<Clock::duration>& latencies) {
    for (int run = 0; run < runs; ++run) {
      const Clock::time_point start = Clock::now();
      runtime_->Call(ort::kRun, session_, nullptr, input_names_.data(), inputs_.data(),
                     inputs_.size(), output_names_.data(), outputs_.size(), outputs_.data());
      for (ort::Value*& output : outputs_) {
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
  std::vector<ort::Value*> outputs_;
};

void Main(std::span<char*> words) {
  constexpr int kBlock = 20;
  if (words.size() < 6) throw std::runtime_error("bare_loop LIBRARY THREADS RUNS INPUTS MODEL...");
  const Runtime runtime(words[1]);
  const std::vector<Input> inputs = ReadInputs(runtime, words[4]);
  std::vector<Model> models;
  for (const char* path : words.subspan(5))
    models.emplace_back(runtime, path, std::stoi(words[2]), inputs);

  const int runs = std::stoi(words[3]);
  std::vector<Clock::duration> warmup;
  for (Model& model : models) model.Run(runs / 5, warmup);
  std::vector<std::vector<Clock::duration>> latencies(models.size());
  for (int done = 0; done < runs; done += kBlock) {
    for (std::size_t i = 0; i < models.size(); ++i) {
      models[i].Run(std::min(kBlock, runs - done), latencies[i]);
    }
  }
  for (const std::vector<Clock::duration>& times : latencies) bare::PrintMedian(times);
}

}  // namespace

int main(int argc, char** argv) { return bare::Guarded(Main, argc, argv); }
