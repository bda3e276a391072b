#include <fmt/format.h>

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

Status Prepare(SessionConfig& config, const Model& /*model*/, const RuntimeLocation& location,
               std::vector<Warning>& warnings) {
  OPMETER_TRY(AllowOnly(config, {"--signature", "--xnnpack", "--backend-option"}));
  WarnIfUntested(location.version, warnings);
  return {};
}

std::vector<Setting> DescribeSettings(const SessionConfig& config, const worker::Loaded& loaded) {
  std::vector<Setting> settings = {
      {"backend", config.backend.empty() ? "cpu" : config.backend},
      {"threads", std::to_string(std::max(config.threads.value_or(1), 1))},
      {"xnnpack", config.xnnpack.value_or(true) ? "on" : "off"}};
  if (!loaded.signature.empty()) settings.push_back({"signature", loaded.signature});
  for (const auto& [key, value] : config.backend_options)
    settings.push_back({"backend:" + key, value});
  return settings;
}

void LinkNodes(Profile& profile, const Model& model, const Graph* /*executed*/) {
  tflite::LinkOperators(profile, model);
}

std::optional<Status> Explain(const Status& error) {
  const std::string_view message = error.message();
  const auto name_after = [&](std::string_view mark) {
    const std::size_t at = message.find(mark);
    const std::string_view rest = at == message.npos ? "" : message.substr(at + mark.size());
    return rest.substr(0, rest.find_first_of(".; "));
  };
  const std::string_view custom = name_after("unresolved custom op: ");
  if (custom.starts_with("Flex") || message.find("Select TensorFlow op") != message.npos) {
    return Unsupported(
        "it has Select TF operators, which LiteRT's library lacks; convert it with builtin "
        "operators only, or give opmeter the SavedModel");
  }
  if (!custom.empty()) {
    return Unsupported(fmt::format(
        "neither LiteRT nor a delegate in use has its custom operator {}; try --xnnpack on, which "
        "has some of MediaPipe's, or profile it with a benchmark_model that is built with that "
        "operator, and use `opmeter show`",
        custom));
  }
  if (message.find("Didn't find op for builtin") == message.npos) return std::nullopt;
  return Unsupported(
      fmt::format("it needs a newer LiteRT; run `pip install -U ai-edge-litert` ({})", message));
}

}  // namespace

const Driver kLiteRtDriver = {RuntimeKind::kLiteRt,
                              {.name = "litert",
                               .title = "LiteRT",
                               .wheel = "ai-edge-litert",
                               .folder = "ai_edge_litert",
                               .library = "libLiteRt.so",
                               .oldest_wheel = "2.2"},
                              Prepare,
                              DescribeSettings,
                              LinkNodes,
                              nullptr,
                              Explain};

}  // namespace opmeter
