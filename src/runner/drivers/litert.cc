#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "graph/tflite/link.h"
#include "runner/drivers/driver.h"

namespace opmeter {
namespace {

constexpr std::pair kNewestTested(2, 4);

void WarnIfUntested(const std::string& version, std::vector<Warning>& warnings) {
  std::pair number(0, 0);
  // NOLINTNEXTLINE(cert-err34-c): a version that is no number counts as unknown.
  const bool known = std::sscanf(version.c_str(), "%4d.%4d", &number.first, &number.second) == 2;
  if (known && number <= kNewestTested) return;
  warnings.push_back(
      {"untested_runtime",
       fmt::format("opmeter was tested up to LiteRT {}.{}, and this one's version is {}; LiteRT "
                   "ignores options that it does not know, so check that your flags take effect",
                   kNewestTested.first, kNewestTested.second, known ? version : "unknown")});
}

Status PrepareLiteRt(SessionConfig& config, const Model& model, const RuntimeLocation& location,
                     std::vector<Warning>& warnings) {
  OPMETER_TRY(AllowOnly(config, {"--signature", "--xnnpack", "--backend-option"}));
  OPMETER_ASSIGN(const Signature* signature, ChooseSignature(model, config.signature));
  config.signature = model.signatures.size() > 1 ? signature->name : "";
  config.feeds = signature->inputs;
  for (const TensorSpec& input : config.feeds) {
    if (std::ranges::count(config.feeds, input.name, &TensorSpec::name) == 1) continue;
    return Unsupported(fmt::format(
        "two of its inputs have the name \"{}\", and LiteRT tells inputs apart by name; convert it "
        "again with a name for each",
        input.name));
  }
  WarnIfUntested(location.version, warnings);
  return {};
}

std::vector<Setting> DescribeLiteRt(const SessionConfig& config, const worker::Loaded& loaded) {
  // LiteRT ignores an option that it does not know, so XNNPACK's pool is counted. The builtin
  // kernels start theirs only when they run, and a GPU starts threads of its own.
  const bool is_counted = config.xnnpack.value_or(true) && config.backend != "webgpu";
  const int threads =
      is_counted ? loaded.threads_started + 1 : std::max(config.threads.value_or(1), 1);
  std::vector<Setting> settings = {{"backend", config.backend.empty() ? "cpu" : config.backend},
                                   {"threads", std::to_string(threads)},
                                   {"xnnpack", config.xnnpack.value_or(true) ? "on" : "off"}};
  if (!config.signature.empty()) settings.push_back({"signature", config.signature});
  for (const auto& [key, value] : config.backend_options)
    settings.push_back({"backend:" + key, value});
  return settings;
}

void LinkLiteRt(Profile& profile, const Model& model, const Graph* /*executed*/) {
  tflite::LinkOperators(profile, model);
}

std::optional<Status> ExplainLiteRt(const Status& error, const SessionConfig& config) {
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
        "it is compiled for an Edge TPU, which LiteRT's library cannot drive; give the model that "
        "edgetpu_compiler was given");
  }
  if (!custom.empty()) {
    return Unsupported(fmt::format(
        "neither LiteRT nor a delegate in use has its custom operator {}; {}profile it with a "
        "benchmark_model that is built with that "
        "operator, and use `opmeter show`",
        custom,
        config.xnnpack == false ? "try --xnnpack on, which has some of MediaPipe's, or " : ""));
  }
  if (message.find("Failed to set custom allocation for output") != message.npos) {
    return Unsupported(
        "the size of an output is known only as it runs, which LiteRT's C API does not allow; "
        "convert it with fixed shapes, or profile it with benchmark_model and use `opmeter show`");
  }
  if (message.find("Didn't find op for builtin") == message.npos) return std::nullopt;
  return Unsupported(
      fmt::format("it needs a newer LiteRT; run `pip install -U ai-edge-litert` ({})", message));
}

}  // namespace

const Driver kLiteRtDriver = {RuntimeKind::kLiteRt,
                              "tflite",
                              {.name = "litert",
                               .title = "LiteRT",
                               .wheel = "ai-edge-litert",
                               .folder = "ai_edge_litert",
                               .library = "libLiteRt.so",
                               .oldest_wheel = "2.2"},
                              PrepareLiteRt,
                              DescribeLiteRt,
                              LinkLiteRt,
                              nullptr,
                              ExplainLiteRt};

}  // namespace opmeter
