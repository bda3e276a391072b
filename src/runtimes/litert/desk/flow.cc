#include "runtimes/litert/desk/flow.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/graph/source_graph.h"
#include "core/profile/words.h"
#include "core/profile/work.h"
#include "runtimes/litert/desk/operands.h"

namespace opmeter::tflite {
namespace {

// A delegate does not say what it keeps, so its nodes count in the file's order, as the
// interpreter's do. The profile tells which subgraphs ran, and which nodes were fused away.
class FlowWalker {
 public:
  FlowWalker(const Profile& profile, const Model& model) : profile_(profile), model_(model) {
    for (const Operator& op : profile.operators) {
      if (op.link != Link::kLinked) continue;
      for (const SourceNodeId maker : op.source_nodes) {
        for (const SourceNodeId user : op.source_nodes) {
          const std::vector<std::string>& outputs = profile.source_nodes[maker].outputs;
          if (outputs.size() == 1 &&
              std::ranges::count(profile.source_nodes[user].inputs, outputs[0]) > 0)
            fused_.insert(outputs[0]);
        }
      }
    }
  }

  Result<std::vector<FlowStep>> Read() && {
    for (const std::uint32_t subgraph : SubgraphsUnder(kNo<OpId>))
      OPMETER_TRY(Walk(subgraph, kNo<OpId>, 0));
    return std::move(steps_);
  }

 private:
  std::set<std::uint32_t> SubgraphsUnder(OpId holder) const {
    std::set<std::uint32_t> subgraphs;
    for (const Operator& op : profile_.operators) {
      if (op.parent == holder && op.link != Link::kInserted && op.branch < model_.functions.size())
        subgraphs.insert(op.branch);
    }
    return subgraphs;
  }

  Status Walk(std::uint32_t number, OpId holder, std::uint32_t depth) {
    const Graph& graph = model_.functions[number];
    const link::SourceGraph source(graph, nullptr);
    const std::span<const InputFacts> inputs = profile_.source.inputs;
    const Shapes shapes(graph, depth == 0 ? inputs : inputs.first(0));
    const auto key = [&](const std::string& name) { return fmt::format("{}:{}", number, name); };
    const auto add = [&](const Node& node, FlowStep step) -> Status {
      const std::optional<Operands> operands = shapes.Of(node);
      if (!operands)
        return Unsupported("the size of " + node.name + " does not follow from the file");
      for (const std::string& name : node.inputs) step.reads.push_back(key(name));
      auto output = operands->outputs.begin();
      for (const std::string& name : node.outputs) {
        if (name.empty()) continue;
        // The interpreter has room of its own for a subgraph's inputs.
        const bool stays = node.type.empty() || source.IsOutput(name);
        step.writes.push_back(work::ToFlow(name, *output++, stays));
        step.writes.back().key = key(name);
        // The operator's later node reads what this one read.
        step.is_view |= fused_.contains(name);
      }
      steps_.push_back(std::move(step));
      return {};
    };
    OPMETER_TRY(add({.name = "an input", .outputs = graph.inputs}, {.depth = depth}));
    for (const Node& node : graph.nodes) {
      if (node.outputs.empty() || source.IsConstant(node.outputs[0])) continue;
      OPMETER_TRY(add(node, {.node = node.name,
                             .is_view = IsIn(" EXPAND_DIMS RESHAPE SQUEEZE ", node.type) &&
                                        !source.IsOutput(node.outputs[0]),
                             .depth = depth}));
      for (const OpId id : profile_.operators.ids()) {
        const Operator& op = profile_.operators[id];
        if (op.parent != holder || op.branch != number || op.backend != "CPU" ||
            op.index != node.index)
          continue;
        for (const std::uint32_t inner : SubgraphsUnder(id))
          OPMETER_TRY(Walk(inner, id, depth + 1));
      }
    }
    return {};
  }

  const Profile& profile_;
  const Model& model_;
  std::set<std::string> fused_;  // Tensors between two nodes of one operator.
  std::vector<FlowStep> steps_;
};

}  // namespace

Result<std::vector<FlowStep>> FlowOfRun(Profile& profile, const Model& model,
                                        const Graph* /*executed*/) {
  return FlowWalker(profile, model).Read();
}

}  // namespace opmeter::tflite
