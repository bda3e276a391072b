#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "core/profile/memory.h"
#include "core/profile/step.h"
#include "core/profile/trace_event.h"
#include "core/tensor/decoder.h"
#include "core/tensor/tensor.h"
#include "runtimes/options.h"

namespace opmeter {

// What the desk asks a runtime to load.
struct SessionConfig {
  std::string runtime;  // Its name in table.def.
  std::string model;    // The model's path on the desk.
  Options options;      // An option that is not given has the runtime's own default.
  // The inputs and outputs as the model's file declares them, for a runtime that cannot tell them.
  std::vector<TensorSpec> feeds;
  std::vector<TensorSpec> fetches;
  // With this, the session keeps the KV cache itself, and takes the inputs in runtimes/steps.h.
  std::optional<Decoder> decoder;
};

// What the agent gives a session on its own machine. A path that is not wanted is empty.
struct Site {
  std::string model;
  std::string profile_folder;  // Only a session that has one can be profiled.
  std::string graph_file;      // Where to save the graph that will run.
  std::string cache_folder;    // For what a backend builds, so that each load runs the same build.
  std::int32_t cores = 0;
  std::int32_t physical_cores = 0;  // Of those.
  bool is_confined = false;         // The machine has other cores too.
  std::string state_folder;         // For a decoder's own files.
  bool frees_at_once = false;       // The runtime is to pool no memory, if it has that choice.
};

// Where a runtime is installed, on the agent's machine.
struct RuntimeLocation {
  std::string library;
  std::string found_in;                        // Such as "VIRTUAL_ENV".
  std::string version;                         // Of the wheel, if the library is in one.
  std::map<std::string, std::string> plugins;  // The libraries beside it, by backend name.
  std::vector<std::string> library_folders;    // Of the wheels beside it that a backend may need.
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
  std::string name;                 // The runtime's own, where --backend's differs.
  std::string device;               // The one in use, where the backend offers several.
  std::string unused_instructions;  // See Source.
  Nanos idle_call{};   // What its profiler reports for no work, if the session can measure that.
  KeyValues defaults;  // Settings that were not given, and whose default depends on the version.
};

// One model, loaded in one runtime.
class Session {
 public:
  virtual ~Session() = default;

  virtual const std::vector<TensorSpec>& inputs() const = 0;
  virtual BackendFacts backend() const { return {}; }
  // The threads that work on an operator, or 0 if that is unknown. Loading started `started`.
  virtual int CountThreads(int started) const = 0;
  virtual Status SetInputs(const std::vector<Tensor>& inputs) = 0;

  // Does the work between two runs that is no part of either. A run that finds it undone does it.
  virtual Status Ready() { return {}; }
  // Returns when the outputs are in the host's memory, and drops them.
  virtual Status Run() = 0;
  // Whether several threads may be in Run at once. If not, each caller needs a session.
  virtual bool serves_many_callers() const { return true; }
  // An output that is no tensor of a type that opmeter knows has the type kUnknown, and no values.
  virtual Result<std::vector<Tensor>> RunForOutputs() = 0;

  // If true, RunProfiled and Run may be mixed. If not, every run is profiled until EndProfiling.
  virtual bool profiles_single_runs() const { return true; }
  virtual Status RunProfiled() = 0;
  virtual Status EndProfiling() { return {}; }
  // The profiled runs since the last call. A runtime that writes its runs as files gives none, and
  // leaves the files in the profile folder, with names that sort in order of time.
  virtual std::vector<TracedRun> TakeTracedRuns() { return {}; }

  // The most that the runs so far have had of the runtime's own arena at once, if the runtime
  // counts.
  virtual std::optional<std::uint64_t> MostInArena() { return std::nullopt; }
  // One run, for a runtime whose graph only a session knows. The session must be able to profile.
  virtual Result<std::vector<FlowStep>> TraceFlow() {
    return Unsupported("opmeter cannot trace this runtime's tensors");
  }

  // For a decoder that has made a run.
  virtual Result<CacheFacts> DescribeCache() { return Unsupported("it has no KV cache"); }
  // For a runtime whose models hold their tokenizers.
  virtual Result<std::vector<std::int32_t>> Tokenise(const std::string& /*text*/) {
    return Unsupported("it holds no tokenizer");
  }
};

// A loaded library. It stays loaded, and outlives its sessions.
class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual std::string version() const = 0;  // Empty if the library does not say.
  virtual Result<std::vector<std::string>> Backends() = 0;
  virtual Result<std::unique_ptr<Session>> Open(const SessionConfig& config, const Site& site) = 0;
};

// A runtime's part of the agent. Each runtime defines `kLoader` in its namespace.
struct Loader {
  const RuntimeInfo& info;
  Result<std::unique_ptr<Runtime>> (*load)(const std::string& library);
  // Adds the plugins and libraries that are among a Python environment's packages. It may be null.
  void (*look_beside)(const std::string& packages, RuntimeLocation& location) = nullptr;
};

}  // namespace opmeter
