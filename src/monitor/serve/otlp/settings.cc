#include "monitor/serve/otlp/settings.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <charconv>
#include <cstdlib>
#include <regex>

#include "monitor/metrics/metrics.h"

namespace opmeter::otlp {
namespace {

// "%41" becomes "A". A percent sign before anything but two hex digits stays.
std::string PercentDecoded(std::string text) {
  for (std::size_t at = text.find('%'); at < text.size() && text.size() - at > 2;
       at = text.find('%', at + 1)) {
    std::uint8_t byte = 0;
    const char* const end = text.data() + at + 3;
    if (std::from_chars(end - 2, end, byte, 16).ptr == end)
      text.replace(at, 3, 1, static_cast<char>(byte));
  }
  return text;
}

using std::chrono::milliseconds;

struct Variable {
  std::string name;
  std::string value;  // An empty variable counts as not set.
};

// The first that is set.
Variable Get(std::initializer_list<std::string> names) {
  for (const std::string& name : names) {
    const char* const given = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe)
    std::string value = boost::trim_copy(std::string(given == nullptr ? "" : given));
    if (!value.empty()) return {name, std::move(value)};
  }
  return {};
}

std::size_t Number(const Variable& given, std::size_t otherwise, const Warn& warn,
                   std::int32_t least = 1) {
  if (given.value.empty()) return otherwise;
  std::int32_t number = 0;
  const char* const end = given.value.data() + given.value.size();
  const auto parsed = std::from_chars(given.value.data(), end, number);
  if (parsed.ec == std::errc() && parsed.ptr == end && number >= least) return number;
  warn(fmt::format("{} is not a whole number from {} to {}, and is ignored", given.name, least,
                   INT32_MAX));
  return otherwise;
}

// Empty if none is made.
std::string Choice(const Variable& given, const std::vector<std::string>& choices,
                   const Warn& warn) {
  std::string choice = boost::to_lower_copy(given.value);
  if (choice.empty() || std::ranges::count(choices, choice) > 0) return choice;
  warn(fmt::format("{} is not one of {}, and is ignored", given.name, fmt::join(choices, ", ")));
  return "";
}

// An error never quotes the text, which may hold a secret.
Result<std::map<std::string, std::string>> Pairs(const Variable& given) {
  std::vector<std::string> items;
  boost::split(items, given.value, [](char one) { return one == ','; });
  std::map<std::string, std::string> pairs;
  for (const std::string& item : items) {
    if (boost::trim_copy(item).empty()) continue;
    const std::size_t equals = item.find('=');
    const auto part = [&](std::size_t first, std::size_t size) {
      return PercentDecoded(boost::trim_copy(item.substr(first, size)));
    };
    if (equals == std::string::npos || part(0, equals).empty())
      return BadInput(given.name + " is not a list of KEY=VALUE, with commas between");
    pairs[part(0, equals)] = part(equals + 1, std::string::npos);
  }
  return pairs;
}

Status SetAddress(const Variable& given, const std::string& suffix, Endpoint& endpoint) {
  constexpr std::size_t kLongest = 2048;
  const std::regex form(R"((https?://(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::(\d{1,5}))?))"
                        R"((/[!-"$->@-~]*)?(\?[!-"$-~]*)?)");
  std::smatch parts;
  if (given.value.size() > kLongest || !std::regex_match(given.value, parts, form) ||
      (parts[2].matched && std::stoi(parts[2]) > UINT16_MAX)) {
    return BadInput(given.name +
                    " is not a URL such as http://localhost:4318; credentials go in "
                    "OTEL_EXPORTER_OTLP_HEADERS");
  }
  std::string path = parts[3];
  if (!suffix.empty() && path.ends_with('/')) path.pop_back();
  path += suffix;
  endpoint.origin = parts[1];
  endpoint.path = (path.empty() ? "/" : path) + parts[4].str();
  return {};
}

Result<std::optional<Endpoint>> ReadEndpoint(const std::string& signal, const Warn& warn) {
  const std::string upper = boost::to_upper_copy(signal);
  const auto get = [&](const std::string& key) {
    return Get({fmt::format("OTEL_EXPORTER_OTLP_{}_{}", upper, key), "OTEL_EXPORTER_OTLP_" + key});
  };
  const std::string exporters = Get({fmt::format("OTEL_{}_EXPORTER", upper)}).value;
  Variable url = get("ENDPOINT");
  if (exporters.empty() ? url.value.empty() : !boost::icontains(exporters, "otlp"))
    return std::optional<Endpoint>();
  if (const Variable protocol = get("PROTOCOL");
      !protocol.value.empty() && !boost::iequals(protocol.value, "http/protobuf")) {
    return Unsupported(fmt::format(
        "{} is {}, and opmeter sends only http/protobuf, which collectors take on port 4318; to "
        "send nothing, set OTEL_SDK_DISABLED=true",
        protocol.name, protocol.value));
  }
  if (url.value.empty()) url.value = "http://localhost:4318";
  Endpoint endpoint;
  const bool is_own = url.name.find(upper) != std::string::npos;
  OPMETER_TRY(SetAddress(url, is_own ? "" : "/v1/" + signal, endpoint));

  const Variable headers = get("HEADERS");
  OPMETER_ASSIGN(endpoint.headers, Pairs(headers));
  for (const auto& [key, value] : endpoint.headers) {
    if (!boost::all(key, boost::is_graph() && !boost::is_any_of(":")) ||
        !boost::all(value, !boost::is_cntrl()))
      return BadInput(headers.name + " has a character that is not allowed in an HTTP header");
  }
  // The specification lets 0 stand for no limit.
  const std::size_t timeout = Number(get("TIMEOUT"), 10'000, warn, 0);
  endpoint.timeout = milliseconds(timeout == 0 ? INT32_MAX : timeout);
  endpoint.gzip = Choice(get("COMPRESSION"), {"gzip", "none"}, warn) == "gzip";
  for (const auto& [key, file] : {std::pair("CERTIFICATE", &endpoint.certificate),
                                  std::pair("CLIENT_CERTIFICATE", &endpoint.client_certificate),
                                  std::pair("CLIENT_KEY", &endpoint.client_key)}) {
    const Variable given = get(key);
    if (!given.value.empty() && access(given.value.c_str(), R_OK) != 0)
      return SystemError(errno, given.value).WithContext(given.name);
    *file = given.value;
  }
  return std::optional(std::move(endpoint));
}

}  // namespace

Result<Settings> ReadSettings(std::map<std::string, std::string> default_resource,
                              const Warn& warn) {
  Settings settings;
  if (Choice(Get({"OTEL_SDK_DISABLED"}), {"true", "false"}, warn) == "true") return settings;
  OPMETER_ASSIGN(settings.metrics, ReadEndpoint("metrics", warn));
  OPMETER_ASSIGN(settings.logs, ReadEndpoint("logs", warn));
  if (!settings.metrics && !settings.logs) return settings;

  if (settings.metrics) {
    settings.metrics->period =
        milliseconds(Number(Get({"OTEL_METRIC_EXPORT_INTERVAL"}), 60'000, warn));
    // Our counters are all observed ones, which `lowmemory` leaves cumulative.
    settings.deltas = Choice(Get({"OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE"}),
                             {"cumulative", "delta", "lowmemory"}, warn) == "delta";
  }
  if (settings.logs) {
    settings.logs->period = milliseconds(Number(Get({"OTEL_BLRP_SCHEDULE_DELAY"}), 1000, warn));
    settings.most_queued = Number(Get({"OTEL_BLRP_MAX_QUEUE_SIZE"}), 2048, warn);
    settings.most_in_batch =
        std::min(Number(Get({"OTEL_BLRP_MAX_EXPORT_BATCH_SIZE"}), 512, warn), settings.most_queued);
    settings.longest_attribute = Number(
        Get({"OTEL_LOGRECORD_ATTRIBUTE_VALUE_LENGTH_LIMIT", "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"}),
        SIZE_MAX, warn, 0);
  }
  if (const auto given = Pairs(Get({"OTEL_RESOURCE_ATTRIBUTES"})); given.ok()) {
    for (const auto& [key, value] : *given) default_resource[key] = value;
  } else {
    warn(fmt::format("{}, and is ignored", given.status().message()));
  }
  if (const Variable name = Get({"OTEL_SERVICE_NAME"}); !name.value.empty())
    default_resource["service.name"] = name.value;
  for (const auto& [key, value] : default_resource)
    settings.resource[metrics::Clean(key, SIZE_MAX)] = metrics::Clean(value, SIZE_MAX);
  return settings;
}

}  // namespace opmeter::otlp
