#include "formats/tflite/operators.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>
#include <tuple>
#include <utility>

#include "formats/text.h"
#include "formats/tflite/delegates.h"

namespace opmeter::tflite {
namespace {

constexpr std::string_view kDelegatePrefix = "Delegate/";
constexpr std::string_view kInternalType = "DelegateOpInvoke";

// Whether a delegate timed it, as opposed to the interpreter.
bool IsDelegated(std::string_view name) { return name.starts_with(kDelegatePrefix); }

// XNNPACK's types give a layout, as in "Copy (NC, X32)".
bool IsXnnpackType(std::string_view type) { return Has(type, " (N"); }

bool RunsSubgraphs(std::string_view type) {
  constexpr auto kTypes = std::to_array<std::string_view>(
      {"WHILE", "IF", "CALL", "STABLEHLO_WHILE", "STABLEHLO_CASE", "STABLEHLO_COMPOSITE"});
  return std::ranges::find(kTypes, type) != kTypes.end();
}

MeanNanos TimeOverAllRuns(const Graph& graph) {
  MeanNanos time{};
  for (const Node& node : graph.nodes) time += node.time;
  return time * static_cast<double>(graph.runs.value_or(1));
}

// The primary graph, unless a signature started the runs in another, which then holds the rest.
void MoveEntryToFront(std::vector<Graph>& graphs) {
  const auto entry = std::ranges::max_element(graphs, {}, [](const Graph& graph) {
    return std::tuple(graph.index == 0, graph.index != Graph::kInsideDelegates,
                      TimeOverAllRuns(graph));
  });
  std::rotate(graphs.begin(), entry, entry + 1);
}

class Builder {
 public:
  explicit Builder(Benchmark benchmark) : benchmark_(std::move(benchmark)) {
    profile_.source = std::move(benchmark_.source);
    profile_.source.format = "tflite";
    profile_.warnings = std::move(benchmark_.warnings);
    MoveEntryToFront(benchmark_.graphs);
    runs_ = benchmark_.graphs[0].runs;
  }

  Profile Build() && {
    for (const Graph& graph : benchmark_.graphs) AddGraph(graph);
    NestDelegated();
    NestSubgraphs();
    if (runs_ && benchmark_.timed_runs && *runs_ > *benchmark_.timed_runs) {
      Warn("includes_warmup", fmt::format("the operator times cover {} runs, including the "
                                          "warm-up, but the latency covers only the last {}",
                                          *runs_, *benchmark_.timed_runs));
    }
    profile_.aggregates = {runs_ ? runs_ : benchmark_.timed_runs, std::move(times_),
                           benchmark_.latency};
    return std::move(profile_);
  }

 private:
  void AddGraph(const Graph& graph) {
    const bool is_subgraph =
        &graph != benchmark_.graphs.data() && graph.index != Graph::kInsideDelegates;
    if (is_subgraph && callers_.empty() && !AdoptCallOnce()) return;
    const double part_of_runs =
        graph.runs && runs_ ? static_cast<double>(*graph.runs) / static_cast<double>(*runs_) : 1;
    for (const Node& node : graph.nodes) {
      // The Invoke row spans the whole graph.
      if (node.type == "Invoke") continue;
      const MeanNanos time = node.time * part_of_runs;
      const OpId id = profile_.operators.Add({node.name, node.type, "CPU"});
      times_.Add({node.calls * part_of_runs, time, time});
      const bool internal = node.type == kInternalType || graph.index == Graph::kInsideDelegates;
      Classify(id, internal);
      if (is_subgraph) profile_.operators[id].branch = graph.index;
      if (is_subgraph && !internal) in_subgraphs_.push_back(id);
    }
  }

  // CALL_ONCE has usually done its work in the warm-up, so it is the last resort.
  bool AdoptCallOnce() {
    if (left_out_) return false;
    for (const OpId id : profile_.operators.ids()) {
      if (profile_.operators[id].type == "CALL_ONCE") callers_.push_back(id);
    }
    left_out_ = callers_.empty();
    if (left_out_) {
      Warn("operators_left_out",
           "the profile lists no WHILE or IF operator that ran the subgraphs, so the subgraphs' "
           "operators were left out to avoid counting them twice");
    }
    return !left_out_;
  }

  void Classify(OpId id, bool internal) {
    Operator& op = profile_.operators[id];
    if (internal || IsDelegated(op.name)) {
      // The table gives all of these one type; the delegate's own is in the name.
      if (op.type == kInternalType && IsDelegated(op.name)) {
        const std::string_view tag = After(op.name, kDelegatePrefix);
        op.type = tag.substr(0, tag.rfind(':'));
      }
      (internal ? internal_ : IsXnnpackType(op.type) ? of_xnnpack_ : profiled_).push_back(id);
    } else if (const std::optional<std::string_view> delegate = DelegateOf(op.type)) {
      op.backend = *delegate;
      (op.backend == kXnnpack ? xnnpack_nodes_ : other_nodes_).push_back(id);
    } else if (RunsSubgraphs(op.type)) {
      callers_.push_back(id);
    }
  }

  // A delegate whose operators are in the main table has no node there; one whose operators are in
  // the internal table has. XNNPACK has done both.
  void NestDelegated() {
    std::erase_if(internal_, [&](OpId id) {
      const bool is_xnnpack = !xnnpack_nodes_.empty() &&
                              (other_nodes_.empty() || IsXnnpackType(profile_.operators[id].type));
      if (is_xnnpack) of_xnnpack_.push_back(id);
      return is_xnnpack;
    });
    if (other_nodes_.empty()) LeaveOutInternal();
    SetBackend(of_xnnpack_, kXnnpack);
    Nest(of_xnnpack_, xnnpack_nodes_, "XNNPACK");

    std::set<std::string> backends;
    for (const OpId id : other_nodes_) backends.insert(profile_.operators[id].backend);
    SetBackend(internal_, backends.size() == 1 ? *backends.begin() : kSomeDelegate);
    Nest(internal_, other_nodes_, "delegate");

    SetBackend(profiled_, ProfilingDelegate());
    // Should such a delegate have a node as well, only the log can tie the two together.
    if (!profiled_.empty() && internal_.empty() && backends.size() == 1 &&
        backends.contains(ProfilingDelegate())) {
      Nest(profiled_, other_nodes_, "delegate");
    }
  }

  // Some node holds their time already, though its type does not say that it is a delegate's.
  void LeaveOutInternal() {
    if (internal_.empty() || internal_.size() == times_.size()) return;
    for (const OpId id : internal_) times_[id] = {};
    Warn("operators_left_out",
         "the profile lists no delegate node, so the operators inside delegates were left out to "
         "avoid counting them twice");
  }

  // The delegate that timed operators which are not plainly XNNPACK's.
  std::string ProfilingDelegate() const {
    std::set<std::string> others = benchmark_.delegates;
    const bool has_xnnpack = others.erase(std::string(kXnnpack)) > 0;
    if (others.size() == 1) return *others.begin();
    return std::string(others.empty() && has_xnnpack ? kXnnpack : kSomeDelegate);
  }

  void NestSubgraphs() {
    // The operators inside a delegate's node are already included in that node's time.
    std::erase_if(in_subgraphs_, [&](OpId id) { return nested_.contains(id); });
    Nest(in_subgraphs_, callers_, "control-flow");
  }

  // The file does not say which container ran which child, only what they took together.
  void Nest(std::span<const OpId> children, std::span<const OpId> containers,
            std::string_view kind) {
    if (children.empty() || containers.empty()) return;
    const MeanNanos inner = Total(children);
    const MeanNanos outer = Total(containers);
    const double own_part = outer > inner ? (outer - inner) / outer : 0;
    for (const OpId id : containers) times_[id].self = times_[id].total * own_part;
    for (const OpId id : children) {
      nested_.insert(id);
      if (containers.size() == 1 && containers[0] < id)
        profile_.operators[id].parent = containers[0];
    }
    const MeanNanos rounding =
        Micros(0.5) * static_cast<double>(children.size() + containers.size());
    if (inner > outer + rounding) {
      Warn("nesting_unsure",
           fmt::format("the operators inside the {} nodes add up to more time than the nodes "
                       "themselves, so the nodes' self time is reported as 0",
                       kind));
    } else if (containers.size() > 1) {
      Warn("nesting_unsure",
           fmt::format("the file does not say which of {} {} nodes ran which operators, so the "
                       "nodes' combined self time is correct, but is divided among them in "
                       "proportion to their total times",
                       containers.size(), kind));
    }
  }

  MeanNanos Total(std::span<const OpId> ids) const {
    MeanNanos total{};
    for (const OpId id : ids) total += times_[id].total;
    return total;
  }

  void SetBackend(std::span<const OpId> ids, std::string_view backend) {
    for (const OpId id : ids) profile_.operators[id].backend = backend;
  }

  void Warn(std::string code, std::string message) {
    profile_.warnings.push_back({std::move(code), std::move(message)});
  }

  Benchmark benchmark_;
  Profile profile_;
  Table<OpId, OperatorTime> times_;
  std::optional<std::uint64_t> runs_;

  std::vector<OpId> callers_;
  std::vector<OpId> in_subgraphs_;
  bool left_out_ = false;

  std::vector<OpId> xnnpack_nodes_;
  std::vector<OpId> other_nodes_;
  std::vector<OpId> of_xnnpack_;
  std::vector<OpId> internal_;  // Of other delegates, from the internal table.
  std::vector<OpId> profiled_;  // Of other delegates, from a graph's table.
  std::set<OpId> nested_;
};

}  // namespace

Profile ToProfile(Benchmark benchmark) { return Builder(std::move(benchmark)).Build(); }

}  // namespace opmeter::tflite
