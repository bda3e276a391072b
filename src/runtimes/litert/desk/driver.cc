#include "runtimes/driver.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "formats/tflite/events.h"
#include "runtimes/litert/desk/flow.h"
#include "runtimes/litert/desk/link.h"
#include "runtimes/litert/desk/reader.h"
#include "runtimes/litert/desk/scales.h"
#include "runtimes/litert/desk/taps.h"
#include "runtimes/litert/info.h"

namespace opmeter::litert {
namespace {

constexpr std::pair kNewestTested(2, 4);

void WarnIfUntested(const std::string& version, std::vector<Warning>& warnings) {
  std::pair number(0, 0);
  // NOLINTNEXTLINE(cert-err34-c): a version that is no number counts as unknown.
  const bool known = std::sscanf(version.c_str(), "%4d.%4d", &number.first, &number.second) == 2;
  if (known && number <= kNewestTested) return;
  warnings.push_back(
      {"untested_runtime",
       fmt::format("opmeter was tested up to LiteRT {}.{}, and this LiteRT's version is {}; LiteRT "
                   "ignores options that it does not know, so check that your flags take effect",
                   kNewestTested.first, kNewestTested.second, known ? version : "unknown")});
}

Status Prepare(SessionConfig& config, const Model& model, const RuntimeLocation& location,
               std::vector<Warning>& warnings) {
  OPMETER_ASSIGN(const Signature* signature,
                 ChooseSignature(model, config.options.Text(kSignature)));
  config.options.Set(kSignature, model.signatures.size() > 1 ? signature->name : "");
  config.feeds = signature->inputs;
  for (const TensorSpec& input : config.feeds) {
    if (std::ranges::count(config.feeds, input.name, &TensorSpec::name) == 1) continue;
    return Unsupported(
        fmt::format("two of its inputs have the name \"{}\", and LiteRT tells inputs apart by "
                    "name; convert the model again with a unique name for each input",
                    input.name));
  }
  WarnIfUntested(location.version, warnings);
  return {};
}

void LinkToNodes(Profile& profile, const Model& model, const Graph* /*executed*/) {
  tflite::LinkOperators(profile, model);
}

std::optional<Status> Explain(const Status& error, const Options& options) {
  const std::string_view message = error.message();
  const auto name_after = [&](std::string_view mark) {
    const std::size_t at = message.find(mark);
    const std::string_view rest = at == message.npos ? "" : message.substr(at + mark.size());
    return rest.substr(0, rest.find_first_of(";) "));
  };
  // LiteRT registers stubs for the custom operators that a delegate may take.
  std::string_view custom =
      name_after(message.find("Stub operation") == message.npos ? "unresolved custom op: " : " (");
  if (custom.ends_with('.')) custom.remove_suffix(1);
  if (custom.starts_with("Flex") || message.find("Select TensorFlow op") != message.npos) {
    return Unsupported(
        "it has Select TF operators, which LiteRT's library lacks; convert it with builtin "
        "operators only, or give opmeter the SavedModel");
  }
  if (custom == "edgetpu-custom-op") {
    return Unsupported(
        "it is compiled for an Edge TPU, which LiteRT's library cannot drive; give the original "
        "model, from before edgetpu_compiler");
  }
  if (!custom.empty()) {
    return Unsupported(fmt::format(
        "neither LiteRT nor a delegate in use has its custom operator {}; {}profile it with a "
        "benchmark_model that is built with that "
        "operator, and use `opmeter show`",
        custom,
        options.Text(kXnnpack) == "off"
            ? "try --xnnpack on, which has some of MediaPipe's custom operators, or "
            : ""));
  }
  if (message.find("Failed to set custom allocation for output") != message.npos) {
    return Unsupported(
        "the size of an output is known only at run time, which LiteRT's C API does not allow; "
        "convert the model with fixed shapes, or profile it with benchmark_model and use `opmeter "
        "show`");
  }
  if (message.find("Didn't find op for builtin") == message.npos) return std::nullopt;
  return Unsupported(
      fmt::format("it needs a newer LiteRT; run `pip install -U ai-edge-litert` ({})", message));
}

bool IsFallback(std::string_view backend, std::string_view asked) {
  return backend == "XNNPACK" && asked != "xnnpack";
}

Scales ScalesOf(std::string_view bytes, const Options& options) {
  return tflite::ReadScales(bytes, options.Text(kSignature));
}

std::vector<std::string> Python(const Winner& winner) {
  if (winner.options.Text(kBackendName) == "webgpu") {
    return {
        "from ai_edge_litert.compiled_model import CompiledModel",
        "from ai_edge_litert.hardware_accelerator import HardwareAccelerator",
        "model = CompiledModel.from_file(path, HardwareAccelerator.GPU | HardwareAccelerator.CPU)"};
  }
  std::string arguments = fmt::format(", num_threads={}", winner.threads);
  if (winner.options.Text(kXnnpack) == "off")
    arguments +=
        ", experimental_op_resolver_type=litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES";
  return {"from ai_edge_litert import interpreter as litert",
          fmt::format("interpreter = litert.Interpreter(path{})", arguments)};
}

}  // namespace

extern const Driver kDriver = {.info = kInfo,
                               .format = "tflite",
                               .models = {.help = ".tflite",
                                          .extensions = " .tflite ",
                                          .recognises = tflite::RecognisesModel,
                                          .read = tflite::ReadModel,
                                          .scales = ScalesOf},
                               .prepare = Prepare,
                               .link = LinkToNodes,
                               .code = Python,
                               .explain = Explain,
                               .is_fallback = IsFallback,
                               .profile_of_events = tflite::ProfileOfEvents,
                               .recorded = "LiteRT from Python",
                               .tapper = &kTapper,
                               .flow = tflite::FlowOfRun};

}  // namespace opmeter::litert
