#include "runtimes/driver.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "core/profile/words.h"
#include "report/python.h"
#include "runtimes/onnxruntime/capture.h"
#include "runtimes/onnxruntime/desk/decoder.h"
#include "runtimes/onnxruntime/desk/export_folder.h"
#include "runtimes/onnxruntime/desk/flow.h"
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

// A replay ignores the inputs that it is given, so only a session that keeps fixed buffers on the
// device can be timed. The agent can do that for these backends.
Status CheckCapture(const SessionConfig& config) {
  constexpr std::string_view kRemedy =
      "leave out the option for graph capture, such as enable_cuda_graph";
  const std::string backend = config.options.Text(kBackendName);
  if (!IsIn(" cuda webgpu ", backend)) {
    return BadInput(fmt::format(
        "a captured graph can be measured on cuda and webgpu, not on {}; {}", backend, kRemedy));
  }
  if (!config.decoder) return {};
  return BadInput(
      fmt::format("a decoder's shapes change at each step, and a captured graph's cannot; "
                  "{}, or measure one step by giving its sizes with --dim",
                  kRemedy));
}

bool PrepareProfiling(Options& options) {
  // A replay calls no operator.
  for (const Option* option : kMayAskForCapture) {
    KeyValues pairs = options.Pairs(*option);
    std::erase_if(pairs, CapturesGraph);
    options.Set(*option, pairs);
  }
  // These backends compile nodes, which can take minutes, and only then refuse to save the graph.
  return !options.Has(kModelFormat) &&
         !IsIn(" tensorrt nvtensorrtrtx migraphx openvino qnn coreml nnapi vitisai ",
               options.Text(kBackendName));
}

Status Prepare(SessionConfig& config, const Model& model, const RuntimeLocation& location,
               std::vector<Warning>& warnings) {
  Options& options = config.options;
  if (model.format == ort::kOrtFormat) options.Set(kModelFormat, std::string(ort::kOrtFormat));
  if (AsksForCapture(options)) {
    OPMETER_TRY(CheckCapture(config));
    warnings.push_back({"graph_capture",
                        "a captured graph is replayed as a whole, and calls no operator, so the "
                        "latency cannot be broken down by operator"});
  }
  if (const auto plugin = location.plugins.find(options.Text(kBackendName));
      !options.Has(kBackendLib) && plugin != location.plugins.end())
    options.Set(kBackendLib, plugin->second);
  if (!options.Has(kShareCache)) return {};
  if (!config.decoder)
    return BadInput(
        "--share-cache applies only to a decoder's prefill and decode steps; leave it out");
  config.decoder->shares_cache = options.Text(kShareCache) == "on";
  if (config.decoder->shares_cache && !config.decoder->can_share_cache)
    return BadInput("--share-cache on: only GroupQueryAttention can write the KV cache in place");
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
  if (options.Text(kArena) == "release")
    lines.emplace_back("# Start Python with MALLOC_MMAP_THRESHOLD_=131072.");
  if (options.Has(kArena) && options.Text(kArena) != "on")
    lines.emplace_back("options.enable_cpu_mem_arena = options.enable_mem_pattern = False");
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
    .open_workshop = OpenWorkshop,
    .flow = FlowOfRun};

}  // namespace opmeter::onnxruntime
