#include "formats/tflite/proto.h"

#include <fmt/format.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include <algorithm>

#include "formats/tflite/profiling.pb.h"

namespace opmeter::tflite {
namespace {

using Operators = google::protobuf::RepeatedPtrField<stored::Operator>;

// Without one, protobuf prints to stderr.
class Silence : public google::protobuf::io::ErrorCollector {
  void AddError(int, google::protobuf::io::ColumnNumber, const std::string&) override {}
};

bool IsTimed(const stored::Operator& op) {
  const stored::Stat& stat = op.inference_microseconds();
  return !op.node_type().empty() && op.has_name() && stat.count() > 0 && stat.has_sum() &&
         stat.sum() >= 0 && op.times_called() >= 0 && op.times_called() <= stat.count();
}

bool HasTimedOperator(const stored::Phase& phase) {
  return std::ranges::any_of(phase.subgraph_profiles(), [](const stored::Subgraph& graph) {
    return std::ranges::any_of(graph.per_op_profiles(), IsTimed);
  });
}

// The file has no count of runs. times_called is the calls over the runs, rounded down, so each
// operator gives an upper bound, which one that is called equally often in every run meets.
std::optional<std::uint64_t> CountRuns(const Operators& operators) {
  std::optional<std::uint64_t> runs;
  for (const stored::Operator& op : operators) {
    if (!IsTimed(op) || op.times_called() == 0) continue;
    const std::uint64_t bound = op.inference_microseconds().count() / op.times_called();
    runs = std::min(runs.value_or(bound), bound);
  }
  return runs;
}

// Gives the number of operators that it left out.
std::size_t AddGraph(std::uint32_t index, const Operators& operators, Benchmark& benchmark) {
  Graph graph{index, CountRuns(operators)};
  if (!graph.runs) return operators.size();
  const auto runs = static_cast<double>(*graph.runs);
  for (const stored::Operator& op : operators) {
    const stored::Stat& stat = op.inference_microseconds();
    Node node{op.node_type(), op.name(), static_cast<double>(stat.count()) / runs,
              Micros(static_cast<double>(stat.sum()) / runs)};
    if (IsTimed(op) && node.calls <= kMaxSpans && node.time <= kMaxDuration) {
      graph.nodes.push_back(std::move(node));
    }
  }
  const std::size_t left_out = operators.size() - graph.nodes.size();
  if (!graph.nodes.empty()) benchmark.graphs.push_back(std::move(graph));
  return left_out;
}

Status AddRuns(const stored::Phase& phase, Benchmark& benchmark) {
  std::size_t left_out = 0;
  for (const stored::Subgraph& graph : phase.subgraph_profiles()) {
    left_out += AddGraph(std::max(graph.subgraph_index(), 0), graph.per_op_profiles(), benchmark);
  }
  if (benchmark.graphs.empty()) {
    return BadInput("it has no operators of the regular runs; let benchmark_model finish");
  }
  for (const stored::Delegate& delegate : phase.delegate_profiles()) {
    left_out += AddGraph(Graph::kInsideDelegates, delegate.per_op_profiles(), benchmark);
  }
  if (left_out > 0) {
    benchmark.warnings.push_back(
        {"rows_missing",
         fmt::format("{} operators have no valid time, and were left out", left_out)});
  }
  return {};
}

// Up to the brace that closes the first one, or all of it.
std::string_view FirstBlock(std::string_view text) {
  std::size_t depth = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      quoted = !quoted;
    } else if (!quoted && text[i] == '{') {
      ++depth;
    } else if (!quoted && text[i] == '}' && depth-- <= 1) {
      return text.substr(0, i + 1);
    }
  }
  return text;
}

}  // namespace

bool IsBinaryProto(std::string_view bytes) {
  stored::Benchmark data;
  return data.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) &&
         (HasTimedOperator(data.runtime_profile()) || HasTimedOperator(data.init_profile()));
}

Result<Benchmark> ReadBinaryProto(std::string_view bytes) {
  stored::Benchmark data;
  if (!data.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return BadInput(
        "it is a benchmark_model proto that is cut short or damaged; copy it again, as binary");
  }
  Benchmark benchmark;
  benchmark.source.model = data.model_name();
  OPMETER_TRY(AddRuns(data.runtime_profile(), benchmark));
  return benchmark;
}

Result<std::size_t> ReadTextProto(std::string_view text, Benchmark& benchmark) {
  constexpr int kMaxDepth = 16;
  const std::string block(FirstBlock(text));
  Silence silence;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&silence);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kMaxDepth);
  stored::Benchmark data;
  if (!parser.ParseFromString(block, &data)) {
    return BadInput(
        "its text proto is cut short, or has log prefixes or other lines in it; have "
        "benchmark_model write a file with --op_profiling_output_file");
  }
  OPMETER_TRY(AddRuns(data.runtime_profile(), benchmark));
  return block.size();
}

}  // namespace opmeter::tflite
