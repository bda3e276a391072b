#pragma once

#include <cstdint>
#include <string>

#include "monitor/metrics/totals.h"

// What a recording says of its process and models, as text that can be a label.
namespace opmeter::metrics {

inline constexpr const char* kOther = "(other)";

struct ModelFacts {
  std::string name;
  std::string hash;
  std::string path;
  std::string runtime;
  std::string runtime_version;
  std::string providers;
  std::string threads;
};

struct ProcessFacts {
  std::string id;  // The same for all copies of one recording.
  std::string program;
  std::string host;
  std::int64_t pid = 0;
};

// The file's name. One that says nothing, such as model.onnx, follows the nearest folder that does.
std::string ModelName(std::string_view path);

// All is empty for a place that holds no model.
ModelFacts FactsOf(const Totals& totals, std::size_t place);
ProcessFacts FactsOf(const opr::Contents& contents);

}  // namespace opmeter::metrics
