#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/summary.h"
#include "core/io/file.h"
#include "formats/formats.h"

// Small ONNX Runtime profiles, written as the runtime writes them. Times are microseconds.
namespace opmeter::test {

inline Source SourceOf(std::string_view format) {
  return {.format = std::string(format), .traits = &TraitsOf(format)};
}

inline std::string NodeEvent(std::string_view name, std::string_view type, int start, int duration,
                             int thread = 1, std::string_view shape = "[2]") {
  return fmt::format(
      R"({{"cat" : "Node","pid" :1,"tid" :{},"dur" :{},"ts" :{},"ph" : "X","name" :"{}_kernel_time",)"
      R"("args" : {{"op_name" : "{}","provider" : "CPUExecutionProvider","node_index" : "0",)"
      R"("input_type_shape" : [{{"float":{}}}],"output_type_shape" : [{{"float":[2]}}]}}}})",
      thread, duration, start, name, type, shape);
}

inline std::string RunEvent(int start, int duration, int thread = 1) {
  return fmt::format(
      R"({{"cat" : "Session","pid" :1,"tid" :{},"dur" :{},"ts" :{},"ph" : "X","name" :"model_run","args" : {{}}}})",
      thread, duration, start);
}

inline std::string FileOf(const std::vector<std::string>& events) {
  return fmt::format("[\n{}\n]\n", fmt::join(events, ",\n"));
}

inline std::string Fixture(const std::string& name) {
  Input input = *Input::Open(FIXTURES "/" + name);
  return std::string(*input.Peek(std::string::npos));
}

inline Result<Profile> Parse(std::string bytes) {
  OPMETER_ASSIGN(Input input, Input::FromBytes(std::move(bytes)));
  OPMETER_ASSIGN(std::vector<Profile> profiles, ReadProfiles(input));
  return std::move(profiles.at(0));
}

inline Summary SummaryOf(const std::vector<std::string>& events,
                         const SummaryOptions& options = {0}) {
  return *Summarise(*Parse(FileOf(events)), options);
}

inline std::vector<std::string> Codes(const std::vector<Warning>& warnings) {
  std::vector<std::string> codes(warnings.size());
  std::ranges::transform(warnings, codes.begin(), &Warning::code);
  return codes;
}

// "name=self/total" in whole microseconds, by falling self time.
inline std::string Times(const Summary& summary) {
  std::vector<std::string> rows;
  rows.reserve(summary.operators.size());
  for (const OperatorSummary& op : summary.operators) {
    rows.push_back(
        fmt::format("{}={}/{}", op.name, op.self.count() / 1000, op.total.count() / 1000));
  }
  return fmt::format("{}", fmt::join(rows, " "));
}

}  // namespace opmeter::test
