// The peer: a plain loop over LiteRT's C API, sharing only the declarations with opmeter.
//
//   bare_loop_litert LIBRARY THREADS RUNS INPUTS MODEL
//
// INPUTS is as for bare_loop, in the model's order. It prints the median latency in nanoseconds.
#include <dlfcn.h>

#include <cstring>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "bare_loop.h"
#include "runtimes/litert/abi.h"

namespace {

namespace api = opmeter::litert::abi;

struct Runtime {
  template <typename Type>
  Type* operator[](api::Function<Type> function) const {
    return reinterpret_cast<Type*>(dlsym(library, function.name));
  }

  void Call(auto function, auto... arguments) const {
    if ((*this)[function](arguments...) != 0) throw std::runtime_error(function.name);
  }

  template <typename T>
  T Get(auto function, auto... arguments) const {
    T value{};
    Call(function, arguments..., &value);
    return value;
  }

  void* library;
};

void Main(std::span<char*> words) {
  if (words.size() != 6) throw std::runtime_error("LIBRARY THREADS RUNS INPUTS MODEL");
  const Runtime runtime{dlopen(words[1], RTLD_NOW)};
  if (runtime.library == nullptr) throw std::runtime_error(dlerror());
  auto* environment = runtime.Get<api::Environment*>(api::kCreateEnvironment, 0, nullptr);
  auto* model = runtime.Get<api::Model*>(api::kCreateModelFromFile, environment, words[5]);
  auto* options = runtime.Get<api::Options*>(api::kCreateOptions);
  runtime.Call(api::kSetOptionsHardwareAccelerators, options, api::kCpu);
  std::string threads = std::string("num_threads = ") + words[2] + "\n";
  runtime.Call(api::kAddOpaqueOptions, options,
               runtime.Get<api::OpaqueOptions*>(api::kCreateOpaqueOptions, "cpu_options",
                                                threads.data(), [](void*) {}));
  auto* compiled =
      runtime.Get<api::CompiledModel*>(api::kCreateCompiledModel, environment, model, options);
  auto* signature = runtime.Get<api::Signature*>(api::kGetModelSignature, model, 0);

  const auto allocate = [&](const api::Side& side) {
    std::vector<api::Buffer*> buffers(runtime.Get<api::Index>(side.count, signature));
    for (api::Index i = 0; i < buffers.size(); ++i) {
      const auto type = runtime.Get<api::TensorType>(
          api::kGetRankedTensorType, runtime.Get<api::Tensor*>(side.tensor, signature, i));
      buffers[i] = runtime.Get<api::Buffer*>(
          api::kCreateManagedTensorBufferFromRequirements, environment, &type,
          runtime.Get<api::Requirements*>(side.requirements, compiled, 0, i));
    }
    return buffers;
  };
  std::vector<api::Buffer*> inputs = allocate(api::kInputs);
  std::vector<api::Buffer*> outputs = allocate(api::kOutputs);
  const std::vector<bare::Array> arrays = bare::ReadArrays(words[4]);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    void* bytes = nullptr;
    runtime.Call(api::kLockTensorBuffer, inputs[i], &bytes, api::kLockToWrite);
    std::memcpy(bytes, arrays.at(i).bytes.data(), arrays.at(i).bytes.size());
    runtime.Call(api::kUnlockTensorBuffer, inputs[i]);
  }

  auto* run = runtime[api::kRunCompiledModel];
  bare::PrintMedian(std::stoi(words[3]), [&] {
    if (run(compiled, 0, inputs.size(), inputs.data(), outputs.size(), outputs.data()) != 0)
      throw std::runtime_error("a run failed");
  });
}

}  // namespace

int main(int argc, char** argv) { return bare::Guarded(Main, argc, argv); }
