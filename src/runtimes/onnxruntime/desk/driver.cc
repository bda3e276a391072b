#include "runtimes/driver.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "core/profile/words.h"
#include "report/python.h"
#include "runtimes/onnxruntime/desk/decoder.h"
#include "runtimes/onnxruntime/desk/export_folder.h"
#include "runtimes/onnxruntime/desk/idle_model.h"
#include "runtimes/onnxruntime/desk/link/link.h"
#include "runtimes/onnxruntime/desk/onnx_reader.h"
#include "runtimes/onnxruntime/desk/optimize/workshop.h"
#include "runtimes/onnxruntime/desk/ort_reader.h"
#include "runtimes/onnxruntime/desk/taps.h"
#include "runtimes/onnxruntime/desk/tokenizer.h"
#include "runtimes/onnxruntime/info.h"

namespace opmeter::onnxruntime {
namespace {

// An ONNX file has no mark, so it is read as the file that no runtime recognises.
Result<Model> ReadEitherFormat(std::string_view bytes) {
  return ort::Recognises(bytes) ? ort::Read(bytes) : onnx::Read(bytes);
}

// A captured graph is replayed as a whole, and no operator of it is called.
bool CapturesGraph(const KeyValues::value_type& option) {
  const std::string_view key = std::string_view(option.first).substr(option.first.rfind('.') + 1);
  return IsIn(" enable_cuda_graph trt_cuda_graph_enable enable_hip_graph enableGraphCapture ",
              key) &&
         !IsIn(" 0 false False ", option.second);
}

// True if any option asked for graph capture.
bool DropGraphCapture(Options& options) {
  std::size_t dropped = 0;
  for (const Option* option : {&kBackendOption, &kSessionConfig}) {
    KeyValues pairs = options.Pairs(*option);
    dropped += std::erase_if(pairs, CapturesGraph);
    options.Set(*option, pairs);
  }
  return dropped > 0;
}

bool PrepareProfiling(Options& options) {
  DropGraphCapture(options);
  // These backends compile nodes, which can take minutes, and only then refuse to save the graph.
  return !options.Has(kModelFormat) &&
         !IsIn(" tensorrt nvtensorrtrtx migraphx openvino qnn coreml nnapi vitisai ",
               options.Text(kBackendName));
}

Status Prepare(SessionConfig& config, const Model& model, const RuntimeLocation& location,
               std::vector<Warning>& warnings) {
  Options& options = config.options;
  if (model.format == ort::kOrtFormat) options.Set(kModelFormat, std::string(ort::kOrtFormat));
  if (Options copy = options; DropGraphCapture(copy)) {
    warnings.push_back({"graph_capture",
                        "a captured graph hides its operators, so they were profiled without graph "
                        "capture; the latency is with it"});
  }
  if (const auto plugin = location.plugins.find(options.Text(kBackendName));
      !options.Has(kBackendLib) && plugin != location.plugins.end())
    options.Set(kBackendLib, plugin->second);
  if (!options.Has(kShareCache)) return {};
  if (!config.decoder) return BadInput("--share-cache is for a decoder's steps; leave it out");
  config.decoder->shares_cache = options.Text(kShareCache) == "on";
  if (config.decoder->shares_cache && !config.decoder->can_share_cache)
    return BadInput("--share-cache on: only GroupQueryAttention can write the cache in place");
  return {};
}

void LinkToNodes(Profile& profile, const Model& model, const Graph* executed) {
  LinkOperators(profile, model.graph, executed);
}

bool IsFallback(std::string_view backend, std::string_view asked) {
  return backend == "CUDA" && asked == "tensorrt";
}

IdleModel Idle(const Options& options, int operators) {
  IdleModel idle{onnx::IdleModel(operators)};
  idle.config.options.Set(kThreads, options.Count(kThreads).value_or(0));
  idle.config.options.Set(kOptLevel, "disable");
  return idle;
}

std::vector<std::string> Python(const Winner& winner) {
  const Options& options = winner.options;
  std::vector<std::string> lines = {"options = onnxruntime.SessionOptions()"};
  if (winner.threads > 0)
    lines.push_back(fmt::format("options.intra_op_num_threads = {}", winner.threads));
  if (const std::string level = options.Text(kOptLevel); level != kOptLevel.usual) {
    lines.push_back("options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_" +
                    (level == "disable" ? "DISABLE_ALL" : "ENABLE_" + boost::to_upper_copy(level)));
  }
  for (const auto& [key, value] : options.Pairs(kSessionConfig)) {
    lines.push_back(fmt::format("options.add_session_config_entry({}, {})", PythonText(key),
                                PythonText(value)));
  }
  for (const std::string& path : options.Texts(kCustomOps))
    lines.push_back(fmt::format("options.register_custom_ops_library({})", PythonText(path)));
  std::vector<std::string> own;
  for (const auto& [key, value] : options.Pairs(kBackendOption))
    own.push_back(PythonText(key) + ": " + PythonText(value));
  const std::string backend = options.Text(kBackendName);
  const std::string backend_options = fmt::format("{{{}}}", fmt::join(own, ", "));
  std::string providers;
  if (options.Has(kBackendLib)) {
    lines.push_back(fmt::format("onnxruntime.register_execution_provider_library({}, {})",
                                PythonText(backend), PythonText(options.Text(kBackendLib))));
    lines.push_back(fmt::format(
        "devices = [d for d in onnxruntime.get_ep_devices() if d.ep_name.lower().startswith({})]",
        PythonText(backend)));
    lines.push_back(
        fmt::format("options.add_provider_for_devices(devices[:1], {})", backend_options));
  } else if (backend != "cpu") {
    providers =
        fmt::format(", providers=[({}, {}){}]", PythonText(winner.backend.name), backend_options,
                    backend == "tensorrt" ? R"(, "CUDAExecutionProvider")" : "");
  }
  lines.push_back(
      fmt::format("session = onnxruntime.InferenceSession(path, options{})", providers));
  return lines;
}

}  // namespace

extern const Driver kDriver = {
    .info = kInfo,
    .format = "onnxruntime",
    .models = {.help = ".onnx, .ort, or an export's folder",
               .extensions = " .onnx .ort ",
               .recognises = ort::Recognises,
               .read = ReadEitherFormat,
               .file_in_folder = DecoderIn,
               .look_beside = FindDecoder,
               .tokenise = Tokenise},
    .prepare = Prepare,
    .link = LinkToNodes,
    .code = Python,
    .idle_model = Idle,
    .prepare_profiling = PrepareProfiling,
    .is_fallback = IsFallback,
    .recorded = "ONNX Runtime 1.16 and later, also under onnxruntime-genai",
    .tapper = &kTapper,
    .open_workshop = OpenWorkshop};

}  // namespace opmeter::onnxruntime
