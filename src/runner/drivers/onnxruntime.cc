#include <algorithm>

#include "graph/link/link.h"
#include "graph/onnx/idle_model.h"
#include "profile/words.h"
#include "runner/drivers/driver.h"
#include "runner/machine.h"

namespace opmeter {
namespace {

// A captured graph is replayed as a whole, and no operator of it is called.
bool CapturesGraph(const KeyValues::value_type& option) {
  const std::string_view key = std::string_view(option.first).substr(option.first.rfind('.') + 1);
  return IsIn(" enable_cuda_graph trt_cuda_graph_enable enable_hip_graph enableGraphCapture ",
              key) &&
         !IsIn(" 0 false False ", option.second);
}

bool PrepareOrtProfiling(SessionConfig& config) {
  std::erase_if(config.backend_options, CapturesGraph);
  std::erase_if(config.entries, CapturesGraph);
  // These compile nodes, which can take minutes, and only then refuse to save the graph.
  return !config.is_ort_format &&
         !IsIn(" tensorrt nvtensorrtrtx migraphx openvino qnn coreml nnapi vitisai ",
               config.backend);
}

Status PrepareOrt(SessionConfig& config, const Model& model, const RuntimeLocation& location,
                  std::vector<Warning>& warnings) {
  OPMETER_TRY(AllowOnly(config, {"--backend-option", "--backend-lib", "--custom-ops", "--opt-level",
                                 "--session-config"}));
  config.is_ort_format = model.format == ModelFormat::kOrt;
  // Left to choose, the runtime pins a thread to each core of the machine, allowed or not.
  if (const std::optional<int> cores = CountConfinedCores();
      cores && config.threads.value_or(0) == 0)
    config.threads = cores;
  if (std::ranges::any_of(config.backend_options, CapturesGraph) ||
      std::ranges::any_of(config.entries, CapturesGraph)) {
    warnings.push_back({"graph_capture",
                        "a captured graph hides its operators, so they were profiled without graph "
                        "capture; the latency is with it"});
  }
  if (const auto plugin = location.plugins.find(config.backend);
      config.backend_library.empty() && plugin != location.plugins.end()) {
    config.backend_library = plugin->second;
  }
  return {};
}

std::vector<Setting> DescribeOrt(const SessionConfig& config, const worker::Loaded& loaded) {
  constexpr std::array kLevels = {"disable", "basic", "extended", "all"};
  const std::string backend = config.backend.empty() ? "cpu" : config.backend;
  // The pool is the threads that it started and the caller's. Other backends start their own too.
  const std::string own_choice =
      backend == "cpu" ? std::to_string(loaded.threads_started + 1) : "default";
  std::vector<Setting> settings = {
      {"backend", backend},
      {"threads",
       config.threads.value_or(0) > 0 ? std::to_string(config.threads.value_or(0)) : own_choice},
      {"opt-level",
       kLevels[static_cast<std::size_t>(config.optimisation.value_or(Optimisation::kAll))]}};
  for (const auto& [key, value] : config.backend_options)
    settings.push_back({"backend:" + key, value});
  for (const auto& [key, value] : config.entries) settings.push_back({"session:" + key, value});
  return settings;
}

void LinkOrt(Profile& profile, const Model& model, const Graph* executed) {
  LinkOperators(profile, model.graph, executed);
}

IdleModel IdleOrtModel(const SessionConfig& config, int operators) {
  return {onnx::IdleModel(operators),
          {.threads = config.threads, .optimisation = Optimisation::kDisable}};
}

std::optional<Status> ExplainOrt(const Status& /*error*/, const SessionConfig& /*config*/) {
  return std::nullopt;
}

}  // namespace

const Driver kOnnxRuntimeDriver = {RuntimeKind::kOnnxRuntime,
                                   "onnxruntime",
                                   {.name = "onnxruntime",
                                    .title = "ONNX Runtime",
                                    .wheel = "onnxruntime",
                                    .folder = "onnxruntime/capi",
                                    .library = "libonnxruntime.so",
                                    .oldest_wheel = "1.19"},
                                   PrepareOrt,
                                   DescribeOrt,
                                   LinkOrt,
                                   IdleOrtModel,
                                   ExplainOrt,
                                   PrepareOrtProfiling};

}  // namespace opmeter
