// Stands in for a GPU build of ONNX Runtime, and for NVIDIA's driver, on a machine with neither.
// It passes calls on to the CPU build that REAL_RUNTIME names. Its CUDA provider loads, takes no
// node, and replays a captured graph wrongly. Its TensorRT provider is listed, and cannot load.

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string_view>

#include "runtimes/onnxruntime/abi.h"

namespace {

namespace ort = opmeter::onnxruntime::abi;

const ort::Base& Real() {
  static const ort::Base* const base = reinterpret_cast<const ort::Base* (*)()>(
      dlsym(dlopen(std::getenv("REAL_RUNTIME"), RTLD_NOW), "OrtGetApiBase"))();
  return *base;
}

std::array<void*, ort::kRunOptionsEnableProfiling.index + 1> table;

template <typename Signature>
void Replace(ort::Slot<Signature> slot, auto function) {
  table.at(slot.index) = reinterpret_cast<void*>(static_cast<Signature*>(function));
}

ort::Error* List(char*** names, int* count) {
  static std::array providers = {"TensorrtExecutionProvider", "CUDAExecutionProvider",
                                 "CPUExecutionProvider"};
  *names = const_cast<char**>(providers.data());
  *count = providers.size();
  return nullptr;
}

ort::Error* Update(ort::ProviderOptions* /*options*/, ort::Texts keys, ort::Texts /*values*/,
                   ort::Size count) {
  constexpr int kFail = 1;  // The real provider gives this code, and not that of a bad argument.
  const auto is_known = [](std::string_view key) { return key == "enable_cuda_graph"; };
  if (std::ranges::all_of(std::span(keys, count), is_known)) return nullptr;
  return reinterpret_cast<ort::Error* (*)(int, ort::Text)>(table[0])(kFail,
                                                                     "Unknown provider option");
}

const ort::RunOptions* capturing = nullptr;

ort::Error* Configure(ort::RunOptions* options, ort::Text /*key*/, ort::Text graph_id) {
  if (std::string_view(graph_id) != "-1") capturing = options;
  return nullptr;
}

template <typename Signature>
Signature* RealOf(ort::Slot<Signature> slot) {
  return reinterpret_cast<Signature*>(Real().table(ort::kOldestVersion)[slot.index]);
}

ort::Error* Run(ort::Session* session, const ort::RunOptions* options, ort::Texts names,
                const ort::Value* const* inputs, ort::Size count, ort::Texts output_names,
                ort::Size output_count, ort::Value** outputs) {
  ort::Error* const error = RealOf(ort::kRun)(session, options, names, inputs, count, output_names,
                                              output_count, outputs);
  if (error != nullptr || options == nullptr || options != capturing) return error;
  void* data = nullptr;
  RealOf(ort::kGetTensorMutableData)(outputs[0], &data);
  *static_cast<float*>(data) += 1;
  return nullptr;
}

void* const* Table(std::uint32_t version) {
  std::copy_n(Real().table(version), table.size(), table.begin());
  const auto succeed = [](auto...) -> ort::Error* { return nullptr; };
  Replace(ort::kGetAvailableProviders, List);
  Replace(ort::kReleaseAvailableProviders, succeed);
  Replace(ort::kAddRunConfigEntry, Configure);
  Replace(ort::kRun, Run);
  Replace(ort::kCuda.create, succeed);
  Replace(ort::kCuda.update, Update);
  Replace(ort::kCuda.append, succeed);
  Replace(ort::kCuda.release, [](ort::ProviderOptions*) {});
  return table.data();
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

const ort::Base* OrtGetApiBase() {
  static const ort::Base base{Table, Real().version};
  return &base;
}

int cuInit(unsigned /*flags*/) { return 0; }
int cuCtxSynchronize() { return 0; }
int cuMemcpy(void* /*to*/, const void* /*from*/, std::size_t /*bytes*/) { return 1; }
int cuDeviceGet(int* device, int number) {
  *device = number;
  return 0;
}
int cuDeviceGetName(char* name, int size, int device) {
  std::snprintf(name, size, "Pretend GPU %d", device);
  return 0;
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
