#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <map>

#include "report/compare/words.h"
#include "report/headline.h"
#include "report/text.h"
#include "report/units.h"

namespace opmeter {
namespace {

using Settings = std::map<std::string, std::string>;

std::string Get(const Settings& settings, const std::string& name) {
  const auto found = settings.find(name);
  return found == settings.end() ? "" : found->second;
}

std::string Quoted(const std::string& text) {
  const std::string list = PythonList({text});
  return list.substr(1, list.size() - 2);
}

std::vector<std::string> OnnxRuntimeCode(const Settings& settings, const Tuning& tuning) {
  static const Settings kLevels = {
      {"disable", "DISABLE_ALL"}, {"basic", "ENABLE_BASIC"}, {"extended", "ENABLE_EXTENDED"}};
  std::vector<std::string> lines = {"options = onnxruntime.SessionOptions()"};
  if (settings.contains("threads"))
    lines.push_back("options.intra_op_num_threads = " + Get(settings, "threads"));
  if (const std::string level = Get(kLevels, Get(settings, "opt-level")); !level.empty())
    lines.push_back("options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_" +
                    level);
  std::vector<std::string> own;
  for (const auto& [name, value] : settings) {
    const std::string key = Quoted(name.substr(name.find(':') + 1));
    if (name.starts_with("session:"))
      lines.push_back(fmt::format("options.add_session_config_entry({}, {})", key, Quoted(value)));
    if (name.starts_with("backend:")) own.push_back(key + ": " + Quoted(value));
  }
  for (const std::string& path : tuning.custom_ops)
    lines.push_back(fmt::format("options.register_custom_ops_library({})", Quoted(path)));
  const std::string backend = Get(settings, "backend");
  const std::string backend_options = fmt::format("{{{}}}", fmt::join(own, ", "));
  std::string providers;
  if (!tuning.plugin.empty()) {
    lines.push_back(fmt::format("onnxruntime.register_execution_provider_library({}, {})",
                                Quoted(backend), Quoted(tuning.plugin)));
    lines.push_back(fmt::format(
        "devices = [d for d in onnxruntime.get_ep_devices() if d.ep_name.lower().startswith({})]",
        Quoted(backend)));
    lines.push_back(
        fmt::format("options.add_provider_for_devices(devices[:1], {})", backend_options));
  } else if (!backend.empty()) {
    providers = fmt::format(", providers=[({}, {}){}]", Quoted(tuning.provider), backend_options,
                            backend == "tensorrt" ? R"(, "CUDAExecutionProvider")" : "");
  }
  lines.push_back(
      fmt::format("session = onnxruntime.InferenceSession(path, options{})", providers));
  return lines;
}

std::vector<std::string> LiteRtCode(const Settings& settings) {
  if (Get(settings, "backend") == "webgpu") {
    return {
        "from ai_edge_litert.compiled_model import CompiledModel",
        "from ai_edge_litert.hardware_accelerator import HardwareAccelerator",
        "model = CompiledModel.from_file(path, HardwareAccelerator.GPU | HardwareAccelerator.CPU)"};
  }
  std::string arguments;
  if (settings.contains("threads")) arguments += ", num_threads=" + Get(settings, "threads");
  if (Get(settings, "xnnpack") == "off")
    arguments +=
        ", experimental_op_resolver_type=litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES";
  return {"from ai_edge_litert import interpreter as litert",
          fmt::format("interpreter = litert.Interpreter(path{})", arguments)};
}

std::vector<std::string> TensorFlowCode(const Settings& settings) {
  std::vector<std::string> lines;
  if (settings.contains("threads"))
    lines.push_back(fmt::format("tf.config.threading.set_intra_op_parallelism_threads({})",
                                Get(settings, "threads")));
  if (Get(settings, "opt-level") == "disable")
    lines.emplace_back(
        R"(tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True}))");
  if (settings.contains("backend"))
    lines.emplace_back(R"(# Run the model under tf.device("/GPU:0").)");
  return lines;
}

std::string TrialRow(const Trial& trial, const Style& style) {
  const std::string label = Padded(Printable(trial.change.name + " " + trial.change.value), 20);
  if (!trial.ratio) {
    std::vector<std::string> words;
    boost::split(words, "did not run: " + Printable(trial.problem), boost::is_space());
    return style.Dim(Wrap(label, words, " ", style.width, 4));
  }
  const std::string line =
      label + FormatRatio(*trial.ratio) + (trial.ratio->low ? "" : ", roughly");
  return (trial.kept ? style.Bold(line + "  kept") : line) + "\n";
}

std::string Outcome(const Tuning& tuning, const Style& style) {
  const auto unsure = std::ranges::count(tuning.trials, true, &Trial::unsure);
  const std::string doubt = unsure == 0
                                ? ""
                                : Row("unsure",
                                      {fmt::format("noise may hide a gain in {}; raise --seconds",
                                                   FormatCount(unsure, "trial"))},
                                      style);
  if (!tuning.confirmation) {
    return style.Bold(Row("verdict",
                          {unsure == 0 ? "nothing that was tried beats these settings"
                                       : "nothing was shown to beat these settings"},
                          style)) +
           doubt;
  }
  const Comparison& result = *tuning.confirmation;
  if (tuning.winner.empty()) {
    return style.Bold(Row("verdict",
                          {"nothing was shown to beat these settings: the gain did not repeat"},
                          style)) +
           Row("again", Evidence(result), style, 2);
  }
  std::vector<std::string> figures;
  for (const auto& [label, values] : FigureRows(result))
    figures.push_back(fmt::format("{} {} → {}", label, values[0], values[1]));
  if (tuning.metric == Metric::kMean) {
    const auto rate = [&](const SideFacts& side) {
      return FormatNumber(static_cast<double>(tuning.callers) /
                          std::chrono::duration<double>(side.judged.value_or(Nanos(1))).count());
    };
    figures.insert(figures.begin(),
                   fmt::format("runs/s {} → {}", rate(result.sides[0]), rate(result.sides[1])));
  }
  std::string text =
      style.Bold(Row("verdict", {Printable(TuningFlags(tuning)) + " is faster"}, style, 2)) +
      Row("again", Evidence(result), style, 2) + Row("gives", figures, style, 3);
  if (result.outputs) {
    text += Row(
        "outputs",
        DescribeOutputs(*result.outputs, [](const std::string& name) { return Printable(name); }),
        style, 2);
  }
  text += doubt + "\n";
  for (const std::string& line : TuningCode(tuning)) text += Printable(line) + "\n";
  return text;
}

}  // namespace

std::string TuningFlags(const Tuning& tuning) {
  std::vector<std::string> flags;
  for (const auto& [name, value] : tuning.winner) {
    flags.push_back(name == "spinning" ? "--session-config session.intra_op.allow_spinning=0"
                                       : fmt::format("--{} {}", name, value));
  }
  return fmt::format("{}", fmt::join(flags, " "));
}

std::vector<std::string> TuningCode(const Tuning& tuning) {
  Settings settings;
  if (!tuning.confirmation) return {};
  // All that the winner ran with, and not only what was changed.
  for (const auto& [name, value] : tuning.confirmation->sides[1].source.settings) {
    if (name.find(':') != std::string::npos || (value != "default" && value != "cpu"))
      settings[name] = value;
  }
  if (tuning.source.format == "onnxruntime") return OnnxRuntimeCode(settings, tuning);
  return tuning.source.format == "tflite" ? LiteRtCode(settings) : TensorFlowCode(settings);
}

std::string RenderText(const Tuning& tuning, const Style& style) {
  std::string text =
      Title(FileTitle(tuning.source), tuning.source, style) + InputRows(tuning.source, style);
  text += Row("aim",
              {tuning.metric == Metric::kMean ? "throughput"
                                              : std::string(NameOf(tuning.metric)) + " latency",
               FormatCount(tuning.callers, "caller")},
              style);
  text += "\n" + style.Dim(Padded("tried", 20) + "time over that of the best before it") + "\n";
  for (const Trial& trial : tuning.trials) text += TrialRow(trial, style);
  return text + "\n" + Outcome(tuning, style);
}

}  // namespace opmeter
