#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace opmeter::otlp {

using Warn = std::function<void(std::string_view)>;

// Where one signal goes, and how.
struct Endpoint {
  std::string origin;  // Such as "https://collector:4318".
  std::string path;
  std::map<std::string, std::string> headers;
  std::chrono::milliseconds timeout{};
  std::chrono::milliseconds period{};
  bool gzip = false;
  std::string certificate;  // These three are files.
  std::string client_certificate;
  std::string client_key;

  // Without the query, which may hold a secret.
  std::string shown() const { return origin + path.substr(0, path.find('?')); }
};

struct Settings {
  std::optional<Endpoint> metrics;  // Nothing unless the user asked for it.
  std::optional<Endpoint> logs;
  std::map<std::string, std::string> resource;
  bool deltas = false;
  std::size_t most_queued = 0;
  std::size_t most_in_batch = 0;
  std::size_t longest_attribute = 0;  // In characters, of a log record's.
};

// From the OTEL_* variables. As the specification asks, a number or a choice that is not valid is a
// warning. What would keep the data from arriving is an error.
Result<Settings> ReadSettings(std::map<std::string, std::string> default_resource,
                              const Warn& warn);

}  // namespace opmeter::otlp
