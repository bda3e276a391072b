#include "runtimes/tensorflow/desk/link.h"

#include <map>
#include <unordered_set>

#include "runtimes/tensorflow/desk/names.h"

namespace opmeter::tensorflow {
namespace {

using Nodes = std::vector<const Node*>;

constexpr auto kNotFound = std::string_view::npos;

// TensorFlow makes the names of the nodes that it adds unique with parts such as "/_12".
std::string WithoutCounters(std::string_view name) {
  std::string plain;
  while (!name.empty()) {
    const std::string_view part = name.substr(0, name.find('/', 1));
    const bool is_counter = part.size() > 2 && part.starts_with("/_") &&
                            part.find_first_not_of("0123456789", 2) == kNotFound;
    if (!is_counter) plain += part;
    name.remove_prefix(part.size());
  }
  return plain;
}

// For an operator that has no node's name.
bool IsInserted(const Operator& op) {
  if (IsOneOf(op.type, {"_Arg", "_Retval", "_Send", "_Recv", "_HostSend", "_HostRecv", "_MklToTf",
                        "_MklInputConversion"}) ||
      op.name == "_SOURCE" || op.name == "_SINK" || op.name.ends_with("-LayoutOptimizer")) {
    return true;
  }
  // These pass values and order into and out of an inlined function, or a folded branch.
  return IsOneOf(op.type, {"Identity", "NoOp"}) &&
         (op.name.starts_with("Func/") || op.name.starts_with("ConstantFoldingCtrl/"));
}

// The type of node that an operator such as _MklNativeFusedConv2D is built round, less any version.
std::string_view CoreOf(std::string_view type) {
  for (const std::string_view core :
       {"DepthwiseConv2dNative", "Conv2D", "Conv3D", "BatchMatMul", "MatMul", "FusedBatchNorm"}) {
    if (type.find(core) != kNotFound) return core;
  }
  return "";
}

bool CanFollowCore(std::string_view type) {
  return type.starts_with("FusedBatchNorm") ||
         IsOneOf(type,
                 {"Add",      "AddN",      "AddV2",   "BiasAdd",  "Elu",    "Erf",     "Erfc",
                  "Identity", "LeakyRelu", "Maximum", "Mul",      "Neg",    "Pow",     "RealDiv",
                  "Relu",     "Relu6",     "Sigmoid", "Softplus", "Square", "Squeeze", "Tanh"});
}

class Linker {
 public:
  Linker(Profile& profile, const Graph& graph) : profile_(profile), graph_(graph) {
    for (const Node& node : graph.nodes) nodes_.emplace(node.name, &node);
  }

  void LinkAll() {
    FindClosedCalls();
    Table<OpId, Nodes> named;
    for (const Operator& op : profile_.operators) {
      const Nodes& nodes = named[named.Add(NodesNamedBy(op))];
      ran_.insert(nodes.begin(), nodes.end());
    }
    profile_.source_nodes.clear();
    for (const OpId id : profile_.operators.ids()) {
      Operator& op = profile_.operators[id];
      op.source_nodes.clear();
      if (named[id].size() == 1) {
        Apply(op, Link::kLinked, RegionOf(op, *named[id][0]));
      } else if (!named[id].empty()) {
        Apply(op, Link::kAmbiguous, named[id]);
      } else if (IsInserted(op)) {
        op.link = Link::kInserted;
      } else if (const Nodes owners = OwnersOfControlFlow(op); !owners.empty()) {
        Apply(op, owners.size() == 1 ? Link::kLinked : Link::kAmbiguous, owners);
      } else {
        op.link = Link::kUnknown;
      }
    }
  }

 private:
  const Node* Find(std::string_view name) const {
    const auto found = nodes_.find(name);
    return found == nodes_.end() ? nullptr : found->second;
  }

  // A function that was not inlined reports its nodes by their own names, without the caller's.
  void FindClosedCalls() {
    Table<OpId, std::size_t> calls(profile_.operators.size());
    for (const Span& span : profile_.spans) ++calls[span.op];
    for (std::size_t known = 0; known != prefixes_.size();) {
      known = prefixes_.size();
      for (const OpId id : profile_.operators.ids()) {
        const Operator& op = profile_.operators[id];
        if (!IsCall(op.type) && !IsLoop(op.type) && !IsBranch(op.type)) continue;
        // Nested calls often share a name, but one that ran once a run is not inside itself.
        const Operator* outside = calls[id] <= profile_.runs.size() ? &op : nullptr;
        for (const Node* call : NodesNamedBy(op)) AddPrefixes(*call, outside);
      }
    }
  }

  void AddPrefixes(const Node& call, const Operator* outside) {
    const std::string start = call.name + "/";
    if (IsCall(call.type)) {
      prefixes_.emplace(start, outside);
      return;
    }
    // Adds a prefix for each of the node's functions, such as "if/then/".
    for (auto node = nodes_.lower_bound(start);
         node != nodes_.end() && node->first.starts_with(start); ++node) {
      const std::size_t end = node->first.find('/', start.size());
      if (end != kNotFound) prefixes_.emplace(node->first.substr(0, end + 1), outside);
    }
  }

  // Grappler names what replaces "scope/node" "scope/ArithmeticOptimizer/Stage_Rule_node".
  const Node* Rewritten(const std::string& name) const {
    // This one stands for a chain, of which only the last node is certain.
    if (name.ends_with("/unary_ops_composition")) return Find(name.substr(0, name.rfind('/')));
    constexpr std::string_view kMark = "ArithmeticOptimizer/";
    const std::size_t mark = name.find(kMark);
    for (std::size_t at = name.find('_', mark); at != kNotFound; at = name.find('_', at + 1)) {
      if (const Node* node = Find(name.substr(0, mark) + name.substr(at + 1))) return node;
    }
    return nullptr;
  }

  // An optimiser that changes a node's type keeps its name, since it keeps its value.
  Nodes NodesNamedBy(const Operator& op) const {
    const std::string plain = WithoutCounters(op.name);
    // A name that ends in a counter is that of a node which was added.
    const bool is_added =
        plain.substr(plain.rfind('/') + 1) != op.name.substr(op.name.rfind('/') + 1);
    Nodes nodes;
    for (const auto& [prefix, outside] : prefixes_) {
      if (outside == &op) continue;
      const Node* node = Find(prefix + op.name);
      if (node == nullptr && !is_added) node = Find(prefix + plain);
      if (node == nullptr) node = Rewritten(prefix + plain);
      if (node != nullptr) nodes.push_back(node);
    }
    return nodes;
  }

  // The If, Case or While that was lowered to this operator, among others.
  Nodes OwnersOfControlFlow(const Operator& op) const {
    if (!IsOneOf(op.type, {"Enter", "Exit", "Identity", "LoopCond", "Merge", "NextIteration",
                           "NoOp", "Switch", "_SwitchN"})) {
      return {};
    }
    std::string name = WithoutCounters(op.name);
    Nodes owners;
    while (owners.empty() && name.rfind('/') != kNotFound) {
      name.resize(name.rfind('/'));
      for (const auto& [prefix, outside] : prefixes_) {
        const Node* node = Find(prefix + name);
        if (node != nullptr && (IsLoop(node->type) || IsBranch(node->type))) owners.push_back(node);
      }
    }
    return owners;
  }

  // Whether a core lies above the node, with only nodes between them that can be fused and did not
  // run by themselves. `seen` has the answer for each node that was visited.
  bool LeadsToCore(const Node& node, std::string_view core, int steps_left,
                   std::map<const Node*, bool>& seen) const {
    if (const auto known = seen.find(&node); known != seen.end()) return known->second;
    bool& leads = seen[&node];
    leads = node.type.starts_with(core);
    if (leads || steps_left == 0 || !CanFollowCore(node.type)) return leads;
    for (const std::string& input : node.inputs) {
      const Node* above = IsControl(input) ? nullptr : Find(NodeOf(input));
      if (above == nullptr || ran_.contains(above) || graph_.constants.contains(input)) continue;
      if (LeadsToCore(*above, core, steps_left - 1, seen)) leads = true;
    }
    return leads;
  }

  // A fused operator has the name of its last node. The core comes first in the result.
  Nodes RegionOf(const Operator& op, const Node& last) const {
    constexpr int kLongestFusion = 16;
    const std::string_view core = CoreOf(op.type);
    if (core.empty()) return {&last};
    std::map<const Node*, bool> seen;
    LeadsToCore(last, core, kLongestFusion, seen);
    // The map is in the graph's order, in which a core comes before what follows it.
    Nodes region;
    for (const auto& [node, leads] : seen) {
      if (leads && node->type != "Identity") region.push_back(node);
    }
    const auto is_core = [&](const Node* node) { return node->type.starts_with(core); };
    if (std::ranges::count_if(region, is_core) != 1) return {&last};
    if (op.type.find("PadWith") != kNotFound && !region[0]->inputs.empty()) {
      const Node* pad = Find(NodeOf(region[0]->inputs[0]));
      if (pad != nullptr && pad->type == "Pad") region.push_back(pad);
    }
    return region;
  }

  void Apply(Operator& op, Link link, const Nodes& nodes) {
    op.link = link;
    for (const Node* node : nodes) {
      const auto [known, is_new] = ids_.try_emplace(node);
      if (is_new) known->second = profile_.source_nodes.Add({node->name, node->type, node->scope});
      op.source_nodes.push_back(known->second);
    }
  }

  Profile& profile_;
  const Graph& graph_;
  std::map<std::string_view, const Node*> nodes_;
  // The prefixes that an operator's name may be missing, each with an operator that is known not to
  // be missing that prefix.
  std::map<std::string, const Operator*> prefixes_ = {{"", nullptr}};
  std::unordered_set<const Node*> ran_;
  std::map<const Node*, SourceNodeId> ids_;
};

}  // namespace

void LinkOperators(Profile& profile, const Model& model) { Linker(profile, model.graph).LinkAll(); }

}  // namespace opmeter::tensorflow
