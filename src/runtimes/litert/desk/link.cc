#include "runtimes/litert/desk/link.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/profile/work.h"
#include "runtimes/litert/desk/kernels.h"
#include "runtimes/litert/desk/operands.h"
#include "runtimes/litert/desk/partition.h"

namespace opmeter::tflite {
namespace {

using link::NodeLink;
using link::Position;

// One of a subgraph's nodes on the interpreter's own kernel, or one partition of a delegate.
struct Step {
  std::optional<Position> node;
  OpId holder = kNo<OpId>;  // The operator that stands for the whole step, if there is one.
  std::vector<OpId> operators;
};

// LiteRT keeps these in the file's order, whatever their tensors allow.
bool HasSideEffect(const Node& node) {
  return IsIn(" VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE CALL_ONCE IF WHILE STABLEHLO_WHILE ",
              node.type);
}

// The runtime does it once, on loading or in the first run.
bool Unpacks(const link::SourceGraph& source, const Node& node) {
  return IsIn(" DEQUANTIZE DENSIFY ", node.type) && !node.inputs.empty() &&
         source.IsConstant(node.inputs[0]);
}

Shape WeightsInOnnxLayout(const link::SourceGraph& source, const Node& node) {
  const TensorFacts* const stored = node.inputs.size() < 2 || !source.IsConstant(node.inputs[1])
                                        ? nullptr
                                        : source.Stored(node.inputs[1]);
  if (stored == nullptr) return {};
  const Shape& sizes = stored->shape;
  if (node.type == "FULLY_CONNECTED") return sizes;
  if (sizes.size() != 4) return {};
  if (node.type == "CONV_2D") return {sizes[0], sizes[3], sizes[1], sizes[2]};
  return node.type == "DEPTHWISE_CONV_2D" ? Shape{sizes[3], 1, sizes[1], sizes[2]} : Shape();
}

// Finds which nodes each partition holds, as LiteRT chose them: all that are ready when it begins.
class Schedule {
 public:
  Schedule(const link::SourceGraph& source, const std::vector<Step>& steps)
      : source_(source), done_(source.size()), delegated_(source.size(), true) {
    for (const Step& step : steps) {
      if (step.node) delegated_[*step.node] = false;
    }
  }

  // A partition may report nothing, so what a node needed is done too.
  void Ran(Position node) {
    if (!IsReady(node)) TakeReady();
    done_[node] = true;
  }

  // Less the unpacking of weights, which is done once, on loading.
  std::vector<Position> TakeReady(bool or_waiting = false) {
    std::vector<Position> nodes;
    bool effect_waits = false;
    for (Position node = 0; node < source_.size(); ++node) {
      if (done_[node]) continue;
      const bool has_effect = HasSideEffect(source_[node]);
      done_[node] =
          delegated_[node] && (or_waiting || (IsReady(node) && !(has_effect && effect_waits)));
      effect_waits |= has_effect && !done_[node];
      if (done_[node] && !Unpacks(source_, source_[node])) nodes.push_back(node);
    }
    return nodes;
  }

 private:
  bool IsReady(Position node) const {
    return std::ranges::all_of(source_[node].inputs, [&](const std::string& tensor) {
      const std::optional<Position> producer = source_.Producer(tensor);
      return !producer || done_[*producer];
    });
  }

  const link::SourceGraph& source_;
  std::vector<bool> done_;
  std::vector<bool> delegated_;
};

class Linker {
 public:
  Linker(Profile& profile, const Model& model) : profile_(profile), model_(model) {
    profile.source_nodes.clear();
    for (const OpId id : profile.operators.ids()) {
      Operator& op = profile.operators[id];
      op.source_nodes.clear();
      op.operands.clear();
      if (op.link == Link::kInserted) continue;
      op.link = Link::kUnknown;
      const bool in_delegate =
          op.parent != kNo<OpId> && profile.operators[op.parent].backend != "CPU";
      (in_delegate ? inside_[op.parent] : calls_[{op.parent, op.branch}]).push_back(id);
    }
  }

  void LinkAll() {
    for (const auto& [call, operators] : calls_) {
      if (call.second >= model_.functions.size()) continue;
      const Graph& graph = model_.functions[call.second];
      const std::span<const InputFacts> inputs = profile_.source.inputs;
      shapes_ = std::make_unique<Shapes>(graph, call.first == kNo<OpId> ? inputs : inputs.first(0));
      counted_.clear();
      LinkCall(graph, operators);
    }
  }

 private:
  // The operators are in the order of their calls.
  std::vector<Step> StepsOf(const Graph& graph, const std::vector<OpId>& operators) {
    std::vector<Step> steps;
    for (const OpId id : operators) {
      const Operator& op = profile_.operators[id];
      const std::size_t index = op.index.value_or(0);
      if (op.backend == "CPU" && index < graph.nodes.size()) {
        steps.push_back({index, id});
      } else if (op.backend != "XNNPACK" || inside_.contains(id)) {
        steps.push_back({std::nullopt, id, inside_[id]});
      } else {
        if (index == 0 || steps.empty()) steps.emplace_back();
        steps.back().operators.push_back(id);
      }
    }
    return steps;
  }

  void LinkCall(const Graph& graph, const std::vector<OpId>& operators) {
    const link::SourceGraph source(graph, nullptr);
    const std::vector<Step> steps = StepsOf(graph, operators);
    const bool only_xnnpack = std::ranges::all_of(
        steps, [](const Step& step) { return step.node || step.holder == kNo<OpId>; });
    Schedule schedule(source, steps);
    // When a GPU took some nodes and left others to XNNPACK, the profile does not say which nodes
    // went where.
    std::vector<OpId> pooled;
    for (const Step& step : steps) {
      if (step.node) {
        if (only_xnnpack) schedule.Ran(*step.node);
        Apply(step.holder, source, {Link::kLinked, {*step.node}});
      } else if (only_xnnpack) {
        LinkDelegated(graph, source, schedule.TakeReady(), step.operators, true);
      } else {
        // The time that a delegate's node takes beyond its operators is spent on dispatch and
        // copies.
        if (step.holder != kNo<OpId> && !step.operators.empty())
          profile_.operators[step.holder].link = Link::kInserted;
        pooled.insert(pooled.end(), step.operators.begin(), step.operators.end());
      }
    }
    if (!pooled.empty()) LinkDelegated(graph, source, schedule.TakeReady(true), pooled, false);
  }

  void LinkDelegated(const Graph& graph, const link::SourceGraph& source,
                     const std::vector<Position>& nodes, const std::vector<OpId>& operators,
                     bool keeps_order) {
    std::vector<std::string_view> tags(operators.size());
    std::ranges::transform(operators, tags.begin(), [&](OpId id) -> std::string_view {
      return profile_.operators[id].type;
    });
    const std::vector<NodeLink> links = LinkPartition(graph, source, nodes, tags, keeps_order);
    for (std::size_t i = 0; i < links.size(); ++i) Apply(operators[i], source, links[i]);
  }

  void Apply(OpId id, const link::SourceGraph& source, const NodeLink& found) {
    Operator& op = profile_.operators[id];
    op.link = found.link;
    for (const Position position : found.nodes) {
      const Node& node = source[position];
      const auto [known, is_new] = ids_.try_emplace(&node);
      if (is_new)
        known->second =
            profile_.source_nodes.Add({node.name, node.type, node.scope, node.inputs, node.outputs,
                                       node.flow, WeightsInOnnxLayout(source, node)});
      op.source_nodes.push_back(known->second);
    }
    if (!found.nodes.empty()) CountWorkOf(op, source, found);
  }

  void CountWorkOf(Operator& op, const link::SourceGraph& source, const NodeLink& found) {
    const Node& node = source[found.nodes[0]];
    std::optional<Operands> operands = shapes_->Of(node);
    if (!operands) return;
    // An operator that could be any of several nodes gets a work count only if the nodes are all
    // alike.
    const auto is_alike = [&](Position position) {
      const std::optional<Operands> other = shapes_->Of(source[position]);
      return other && source[position].type == node.type &&
             source[position].window.sizes == node.window.sizes &&
             std::ranges::equal(other->inputs, operands->inputs, {}, &Operand::shape,
                                &Operand::shape) &&
             std::ranges::equal(other->outputs, operands->outputs, {}, &Operand::shape,
                                &Operand::shape);
    };
    if (found.link == Link::kAmbiguous && !std::ranges::all_of(found.nodes, is_alike)) return;
    if (found.link == Link::kLinked && !counted_.insert(&node).second) {
      // The rest of a node that the operator before it began.
      if (!node.has_activation) return;
      operands->inputs = operands->outputs;
      operands->work = work::Count(work::Pattern::kMap, 2, *operands);
    } else {
      operands->work = Unpacks(source, node) ? Work() : CountWork(node, op.type, *operands);
    }
    op.operands = {std::move(*operands)};
  }

  Profile& profile_;
  const Model& model_;
  std::map<std::pair<OpId, std::uint32_t>, std::vector<OpId>> calls_;  // By caller and subgraph.
  std::map<OpId, std::vector<OpId>> inside_;                           // A delegate's node.
  std::map<const Node*, SourceNodeId> ids_;
  std::unique_ptr<Shapes> shapes_;  // With the next, of the call that is being linked.
  std::set<const Node*> counted_;
};

}  // namespace

void LinkOperators(Profile& profile, const Model& model) { Linker(profile, model).LinkAll(); }

}  // namespace opmeter::tflite
