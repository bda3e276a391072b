#include "runtimes/onnxruntime/desk/flow.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/profile/words.h"
#include "core/profile/work.h"
#include "runtimes/onnxruntime/desk/link/link.h"

namespace opmeter::onnxruntime {
namespace {

// The input that the CPU's kernel lets its first output replace, or nothing.
std::string OverwrittenBy(const Node& node) {
  constexpr std::size_t kSumOfConvolution = 3;
  constexpr std::string_view kInPlace =
      " Cast Celu Clip Elu HardSigmoid LeakyRelu Relu Selu Shrink Sigmoid Softmax Softplus "
      "Softsign "
      "Tanh ThresholdedRelu ";
  if (IsIn(" Conv FusedConv ", node.type) && node.inputs.size() > kSumOfConvolution)
    return node.inputs[kSumOfConvolution];
  return IsIn(kInPlace, node.type) && !node.inputs.empty() ? node.inputs[0] : "";
}

// The runtime renames a tensor whose layout it changes. The model's name for it is then that of the
// output of the operator's last node.
std::string OwnNameOf(const Profile& profile, const Operator& op, const std::string& tensor) {
  const SourceNode* last = nullptr;
  for (const SourceNodeId id : op.source_nodes) {
    const SourceNode& node = profile.source_nodes[id];
    if (std::ranges::count(node.outputs, tensor) > 0) return tensor;
    if (last == nullptr || node.flow > last->flow) last = &node;
  }
  return last == nullptr || last->outputs.size() != 1 ? tensor : last->outputs[0];
}

class FlowReader {
 public:
  FlowReader(Profile& profile, const Model& model, const Graph& executed)
      : profile_(profile), nodes_(LinkOperators(profile, model.graph, &executed)) {
    FindResults(executed);
    if (!profile.source.step) return;
    for (const DecoderInput& input : model.decoder.value_or(Decoder()).inputs)
      caches_.insert(input.output);
  }

  Result<std::vector<FlowStep>> Read() {
    std::vector<FlowStep> steps(1);
    // A decoder's session makes the model's own inputs from these, and all but its cache are tiny.
    for (const InputFacts& input : profile_.source.inputs) {
      if (!profile_.source.step)
        steps[0].writes.push_back(work::ToFlow(input.name, {input.type, input.shape}, true));
    }
    std::map<SpanId, std::uint32_t> depths;
    std::map<SpanId, std::set<OpId>> called;  // In the latest call of each span's subgraph.
    for (const SpanId id : profile_.spans.ids()) {
      const Span& span = profile_.spans[id];
      if (span.run != RunId{0}) continue;
      if (span.track != profile_.spans.begin()->track)
        return Unsupported("its operators ran on several threads at once");
      OPMETER_ASSIGN(FlowStep step, StepOf(span));
      if (span.parent != kNo<SpanId>) {
        step.depth = depths[id] = depths[span.parent] + 1;
        step.starts_call = !called[span.parent].insert(span.op).second;
        if (step.starts_call) called[span.parent] = {span.op};
      }
      steps.push_back(std::move(step));
    }
    return steps;
  }

 private:
  // `carried` is how many of the graph's outputs come before those that a loop gathers.
  void FindResults(const Graph& graph, std::size_t carried = SIZE_MAX) {
    for (const Node& node : graph.nodes) {
      for (const std::string& name : node.outputs) {
        for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
          if (graph.outputs[i] == name) results_[{&node, name}] |= i >= carried;
        }
      }
      // A loop's body takes the turn's number, a condition and the values that it carries. It gives
      // the condition, those values, and then the scan outputs.
      for (const Graph& body : node.subgraphs)
        FindResults(body, node.type == "Loop" ? body.inputs.size() - 1 : SIZE_MAX);
    }
  }

  Result<FlowStep> StepOf(const Span& span) {
    const Operator& op = profile_.operators[span.op];
    const auto found = nodes_.find(span.op);
    if (found == nodes_.end())
      return Unsupported("its operator " + op.name + " is not in the graph that the runtime saved");
    const Node& node = *found->second;
    // What the runtime inserted goes by the node that wrote the tensor which it converts.
    const auto converted = op.source_nodes.empty() && !node.inputs.empty()
                               ? makers_.find(node.inputs[0])
                               : makers_.end();
    const Maker maker =
        converted != makers_.end()
            ? converted->second
            : Maker{op.source_nodes.empty() ? op.name
                                            : profile_.source_nodes[op.source_nodes[0]].name};
    FlowStep step{
        .node = maker.node, .reads = node.inputs, .writes_from_start = node.type == "Scan"};
    // A graph's result always has memory of its own.
    if (!node.outputs.empty() && !results_.contains({&node, node.outputs[0]})) {
      step.is_view = IsIn(" Flatten Identity Reshape Squeeze Unsqueeze ", op.type);
      step.may_overwrite = OverwrittenBy(node);
    }
    const auto operands = std::ranges::find(op.operands, span.shape, &Operands::shape);
    std::size_t place = 0;
    for (const std::string& name : node.outputs) {
      if (name.empty()) continue;
      // The profile has no shape for a sequence or a map.
      const bool has_shape = operands != op.operands.end() && place < operands->outputs.size();
      const auto result = results_.find({&node, name});
      FlowTensor tensor = work::ToFlow(name, has_shape ? operands->outputs[place++] : Operand(),
                                       result != results_.end());
      if (caches_.contains(name)) continue;
      tensor.is_gathered = tensor.is_result && result->second;
      tensor.name =
          maker.tensor.empty() ? OwnNameOf(profile_, op, name) : maker.tensor + " (converted)";
      makers_[name] = {maker.node, tensor.name};
      step.writes.push_back(std::move(tensor));
    }
    return step;
  }

  struct Maker {
    std::string node;
    std::string tensor;
  };

  const Profile& profile_;
  std::map<OpId, const Node*> nodes_;
  std::map<std::string, Maker>
      makers_;  // In the model's names, by the runtime's name for the tensor.
  // Whether a loop gathers each result of a graph. Subgraphs may use the same names.
  std::map<std::pair<const Node*, std::string>, bool> results_;
  std::set<std::string> caches_;  // The KV cache is counted apart.
};

}  // namespace

Result<std::vector<FlowStep>> FlowOfRun(Profile& profile, const Model& model,
                                        const Graph* executed) {
  if (executed == nullptr) return Unsupported("the runtime did not save the graph that it ran");
  return FlowReader(profile, model, *executed).Read();
}

}  // namespace opmeter::onnxruntime
