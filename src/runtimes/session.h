#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/result.h"
#include "profile/trace_event.h"
#include "tensor/tensor.h"

namespace opmeter {

using KeyValues = std::vector<std::pair<std::string, std::string>>;

enum class RuntimeKind : std::uint8_t { kOnnxRuntime, kLiteRt, kTensorFlow };
enum class Optimisation : std::uint8_t { kDisable, kBasic, kExtended, kAll };

// What is left empty is the runtime's own default.
struct SessionConfig {
  RuntimeKind runtime{};
  std::string library;
  std::string model;
  std::string signature;  // Once prepared, empty unless the model has a choice.
  std::vector<std::string> output_names;
  std::optional<int> threads;
  std::string backend;  // As BackendKey gives it.
  KeyValues backend_options;
  std::vector<std::string> custom_op_libraries;
  std::optional<Optimisation> optimisation;

  // Without a folder the session cannot be profiled, whether or not it writes files.
  std::string profile_folder;

  // For ONNX Runtime.
  bool is_ort_format = false;
  std::string backend_library;  // Of a plugin.
  KeyValues entries;
  std::string cache_folder;  // For what a backend builds, so that each load runs the same build.
  std::string graph_file;    // Where to save the graph that will run.

  // For LiteRT.
  std::optional<bool> xnnpack;
  std::vector<TensorSpec> feeds;  // The inputs as the file declares them, for TensorFlow too.

  // For TensorFlow, whose C API speaks in protobuf, which the worker does not have.
  std::vector<TensorSpec> fetches;
  std::vector<std::string> tags;  // Of a SavedModel's graph.
  std::string config_proto;
};

// The name that --backend takes: "webgpu" for "WebGpuExecutionProvider".
inline std::string BackendKey(std::string name) {
  constexpr std::string_view kSuffix = "executionprovider";
  for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  if (name.ends_with(kSuffix)) name.resize(name.size() - kSuffix.size());
  return name;
}

// A flag's value that the runtime refuses is the user's to correct, whatever code it gives.
inline Status AsBadFlag(Status status, std::string_view flag) {
  if (status.ok()) return status;
  return Status(Code::kBadInput, status.origin(), status.message()).WithContext(flag);
}

struct BackendFacts {
  std::string name;    // The runtime's own, where --backend's differs.
  std::string device;  // The one in use, where the backend offers several.
};

// One model, loaded in one runtime.
class Session {
 public:
  virtual ~Session() = default;

  virtual const std::vector<TensorSpec>& inputs() const = 0;
  virtual BackendFacts backend() const { return {}; }
  virtual Status SetInputs(std::vector<Tensor> inputs) = 0;

  // Returns when the outputs are in the host's memory, and drops them.
  virtual Status Run() = 0;
  // Whether several threads may be in Run at once. If not, each caller needs a session.
  virtual bool serves_many_callers() const { return true; }
  // An output that is no tensor of a type that opmeter knows has the type kUnknown, and no values.
  virtual Result<std::vector<Tensor>> RunForOutputs() = 0;

  // If true, RunProfiled and Run may be mixed. If not, every run is profiled until EndProfiling.
  virtual bool profiles_single_runs() const { return true; }
  virtual Status RunProfiled() = 0;
  // Gives the profiled runs since the last call. A runtime that writes them as files gives none,
  // and leaves those in the profile folder, with names that sort in order of time.
  virtual Result<std::vector<TracedRun>> EndProfiling() { return std::vector<TracedRun>(); }
};

// A loaded library. It stays loaded, and outlives its sessions.
class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual std::string version() const = 0;  // Empty if the library does not say.
  virtual Result<std::vector<std::string>> Backends() = 0;
  virtual Result<std::unique_ptr<Session>> Open(const SessionConfig& config) = 0;
};

}  // namespace opmeter
