#include "formats/tflite/proto.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/text_proto.h"
#include "formats/tflite/profiling.pb.h"

namespace opmeter::tflite {
namespace {

using Operators = google::protobuf::RepeatedPtrField<stored::Operator>;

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
    return BadInput(
        "it has no operator times from the regular benchmark runs; let benchmark_model finish");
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
        "it is a benchmark_model proto that is cut short or damaged; copy it again in binary mode");
  }
  Benchmark benchmark;
  benchmark.source.model = data.model_name();
  OPMETER_TRY(AddRuns(data.runtime_profile(), benchmark));
  return benchmark;
}

Result<std::size_t> ReadTextProto(std::string_view text, std::size_t start, Benchmark& benchmark) {
  constexpr std::string_view kRemedy =
      "have benchmark_model write a file with --op_profiling_output_file";
  const std::optional<text_proto::Block> block = text_proto::BlockAt(text, start);
  if (!block) return BadInput(fmt::format("its text proto is cut short; {}", kRemedy));
  stored::Benchmark data;
  if (const std::optional<int> bad_line = text_proto::Merge(block->text, data)) {
    return BadInput(
        fmt::format("line {} is not part of its text proto; remove log prefixes and other "
                    "programs' lines, or {}",
                    std::ranges::count(text.substr(0, start), '\n') + *bad_line, kRemedy));
  }
  OPMETER_TRY(AddRuns(data.runtime_profile(), benchmark));
  return block->end;
}

}  // namespace opmeter::tflite
