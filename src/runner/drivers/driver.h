#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "profile/profile.h"
#include "runner/installation.h"
#include "worker/protocol.h"

namespace opmeter {

// A chain of operators that do next to nothing, with one input: a float of shape [1].
struct IdleModel {
  std::string bytes;
  SessionConfig config;  // Under which every operator runs. The caller sets where the files are.
};

// What differs from runtime to runtime, on this side of the worker.
struct Driver {
  RuntimeKind kind;
  std::string_view format;  // Of its profiles.
  Package package;

  // Refuses the flags that this runtime has no use for, and fills in what its session needs.
  Status (*prepare)(SessionConfig& config, const Model& model, const RuntimeLocation& location,
                    std::vector<Warning>& warnings);
  // The first is the backend.
  std::vector<Setting> (*settings)(const SessionConfig& config, const worker::Loaded& loaded);
  // `executed` is the graph that the session saved, or null.
  void (*link)(Profile& profile, const Model& model, const Graph* executed);
  // Null where the profiler adds next to nothing to an operator's time.
  IdleModel (*idle_model)(const SessionConfig& config, int operators);
  // An error of loading or of a first run, with its remedy, if it is not the fault of the inputs.
  std::optional<Status> (*explain)(const Status& error, const SessionConfig& config);
  // Switches off what would hide operators from the profiler, and says whether the session can save
  // the graph that it runs. Null where there is nothing to do, and it cannot.
  bool (*prepare_profiling)(SessionConfig& config) = nullptr;
};

extern const Driver kOnnxRuntimeDriver;
extern const Driver kLiteRtDriver;
extern const Driver kTensorFlowDriver;

inline constexpr std::array kDrivers = {&kOnnxRuntimeDriver, &kLiteRtDriver, &kTensorFlowDriver};

const Driver& DriverFor(ModelFormat format);

// An error that names the first flag that was given, of those that `allowed` does not list.
Status AllowOnly(const SessionConfig& config, std::initializer_list<std::string_view> allowed);

}  // namespace opmeter
