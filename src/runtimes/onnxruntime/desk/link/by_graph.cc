#include "runtimes/onnxruntime/desk/link/by_graph.h"

#include <algorithm>
#include <ranges>

#include "runtimes/onnxruntime/desk/link/by_name.h"
#include "runtimes/onnxruntime/desk/link/fusions.h"
#include "runtimes/onnxruntime/desk/link/regions.h"

namespace opmeter::link {
namespace {

using Tensors = std::set<std::string_view>;

class GraphLinker {
 public:
  GraphLinker(const SourceGraph& source, const Graph& executed)
      : source_(source),
        executed_(executed, nullptr),
        cores_(executed_.size()),
        is_core_(source.size()),
        links_(executed_.size()) {
    for (const auto& [name, shape] : executed.constants) held_.insert(name);
  }

  std::vector<NodeLink> Run() {
    const auto all = std::views::iota(Position{0}, executed_.size());
    for (const Position op : all) {
      const Node& node = executed_[op];
      for (const std::string& output : node.outputs) {
        const std::string_view name = WithoutCastPrefix(output);
        if (source_.Producer(name)) SetValue(output, name);
      }
      Claim(op, CoreByName(source_, node.name, node.type));
    }
    // Backwards, so that a name reaches an operator through the reorders that follow it.
    for (const Position op : std::views::reverse(all)) {
      if (!cores_[op]) AnchorByBlockedName(executed_[op]);
      if (!cores_[op] && !IsCertainlyInserted(op)) Claim(op, CoreAboveOutput(op));
      if (IsInserted(op)) PassValueUp(executed_[op]);
    }
    for (const Position op : all) Resolve(op);
    return std::move(links_);
  }

 private:
  // Operators that lead to a tensor and could not be placed, and the values that they started from.
  struct Unplaced {
    Region operators;
    Tensors inputs;
  };

  void Claim(Position op, std::optional<Position> core) {
    cores_[op] = core;
    if (core) is_core_[*core] = true;
  }

  void SetValue(std::string_view tensor, std::string_view value) {
    if (values_.emplace(tensor, value).second) held_.insert(value);
  }

  // The source tensor that an executed one stands for. Inputs and weights stand for themselves.
  std::optional<std::string_view> ValueOf(std::string_view tensor) const {
    if (const auto known = values_.find(tensor); known != values_.end()) return known->second;
    return executed_.Producer(tensor) ? std::nullopt : std::optional(tensor);
  }

  // A generated name can also be that of a node which replaces one of the model's.
  bool IsCertainlyInserted(Position op) const {
    const Node& node = executed_[op];
    return LooksInserted(node.name, node.type) && node.type != "Reshape" &&
           node.type != "Transpose";
  }

  bool IsInserted(Position op) const {
    const Node& node = executed_[op];
    if (cores_[op] || !MayBeInserted(node.type) || node.inputs.empty() || node.outputs.size() != 1)
      return false;
    return LooksInserted(node.name, node.type) ||
           !(IsFromExpansion(node.name) || IsFromExpansion(WithoutCastPrefix(node.inputs[0])) ||
             IsFromExpansion(WithoutCastPrefix(node.outputs[0])));
  }

  // The last operator of an expansion has no core, but its name still gives its output.
  void AnchorByBlockedName(const Node& node) {
    constexpr std::string_view kSuffix = "_nchwc";
    if (!node.name.ends_with(kSuffix) || node.outputs.empty()) return;
    const auto tensor =
        WithoutCastPrefix(std::string_view(node.name).substr(0, node.name.size() - kSuffix.size()));
    if (source_.Producer(tensor)) SetValue(node.outputs[0], tensor);
  }

  // Whether an operator may take this node as its own: no other has it as a core, or gives its
  // result.
  bool IsFree(Position position) const {
    return !is_core_[position] &&
           std::ranges::none_of(source_[position].outputs,
                                [&](const std::string& output) { return held_.contains(output); });
  }

  void PassValueUp(const Node& node) {
    const std::optional<std::string_view> value = ValueOf(node.outputs[0]);
    if (value && !ValueOf(node.inputs[0])) SetValue(node.inputs[0], *value);
  }

  Region ProducersOfOutputs(const Node& node) const {
    Region producers;
    for (const std::string& output : node.outputs) {
      const auto value = values_.find(output);
      if (value == values_.end()) continue;
      if (const auto producer = source_.Producer(value->second)) producers.insert(*producer);
    }
    return producers;
  }

  std::optional<Position> CoreAboveOutput(Position op) const {
    const Region producers = ProducersOfOutputs(executed_[op]);
    if (producers.empty()) return std::nullopt;
    const Position start = *producers.begin();
    return CoreAbove(source_, start, Fusion(executed_[op].type), [&](Position position) {
      return position == start ? !is_core_[position] : IsFree(position);
    });
  }

  // The one free node of the right type that this operator's inputs lead to.
  std::optional<Position> CoreBelowInputs(Position op) const {
    const Node& node = executed_[op];
    const std::optional<std::string_view> value =
        node.inputs.empty() ? std::nullopt : ValueOf(node.inputs[0]);
    if (!value) return std::nullopt;
    Region cores = CoresBelow(source_, *value, Fusion(node.type), [&](Position position) {
      return !is_core_[position] && !owned_.contains(position);
    });
    if (cores.size() > 1) {
      // Parallel branches of one type differ in their weights or their other operands.
      const Tensors others = InputValues(node, 1);
      std::erase_if(cores, [&](Position core) {
        return std::ranges::none_of(source_[core].inputs, [&](const std::string& input) {
          return others.contains(source_.Original(input));
        });
      });
    }
    return cores.size() == 1 ? std::optional(*cores.begin()) : std::nullopt;
  }

  Tensors InputValues(const Node& node, std::size_t first = 0) const {
    Tensors values;
    for (const std::string& input : node.inputs | std::views::drop(first)) {
      if (const auto value = ValueOf(input)) values.insert(source_.Original(*value));
    }
    values.erase("");
    return values;
  }

  // The operators that take this one's results and still lack a core.
  std::vector<Fusion> UnplacedConsumers(Position op) const {
    std::vector<Fusion> fusions;
    for (const std::string& output : executed_[op].outputs) {
      for (const Position consumer : executed_.Consumers(output)) {
        if (!cores_[consumer]) fusions.emplace_back(executed_[consumer].type);
        if (!IsInserted(consumer)) continue;
        std::ranges::copy(UnplacedConsumers(consumer), std::back_inserter(fusions));
      }
    }
    return fusions;
  }

  // For outputs with generated names: follows the core down as far as this operator can have gone.
  void InferOutputs(Position op, Position core) {
    const Node& node = executed_[op];
    const Fusion fusion(node.type);
    // A convolution's residual comes as an input of its own, even where it is also the first.
    const Tensors inputs = InputValues(node, fusion.MayAddResidual() ? 1 : 0);
    const std::vector<Fusion> waiting = UnplacedConsumers(op);
    Region region = {core};
    const Position last = GrowDown(
        source_, core, region,
        [&](Position position) {
          const std::string& type = source_[position].type;
          return fusion.MayAbsorbAfter(type) && IsFree(position) &&
                 std::ranges::none_of(waiting,
                                      [&](const Fusion& f) { return f.MayHaveCore(type); });
        },
        [&](const Node& /*node*/, std::string_view tensor) {
          return inputs.contains(source_.Original(tensor));
        });
    const std::vector<std::string>& results = source_[last].outputs;
    for (std::size_t i = 0; i < std::min(node.outputs.size(), results.size()); ++i) {
      SetValue(node.outputs[i], results[i]);
    }
  }

  // The nodes above `ends` that compute them from `inputs`. What is merely above them, such as a
  // shape that was folded or a twin of a shared result, did not run.
  Region Between(const Tensors& inputs, const Region& ends, std::optional<Position> core) const {
    Region above;
    for (Region pending = ends; !pending.empty();) {
      const Position position = pending.extract(std::prev(pending.end())).value();
      above.insert(position);
      for (const std::string& input : source_[position].inputs) {
        const std::optional<Position> producer = source_.Producer(input);
        if (!producer || source_.IsConstant(input) || inputs.contains(source_.Original(input))) {
          continue;
        }
        if (producer == core || (IsFree(*producer) && source_[*producer].type != "Shape")) {
          pending.insert(*producer);
        }
      }
    }
    Region region;
    for (const Position position : above) {
      const auto is_reached = [&](const std::string& input) {
        const std::optional<Position> producer = source_.Producer(input);
        return (inputs.contains(source_.Original(input)) && !source_.IsConstant(input)) ||
               (producer && region.contains(*producer));
      };
      if (position == core || ends.contains(position) ||
          std::ranges::any_of(source_[position].inputs, is_reached)) {
        region.insert(position);
      }
    }
    return region;
  }

  Unplaced Start(Position op) const {
    Unplaced start{{}, InputValues(executed_[op])};
    for (const std::string& input : executed_[op].inputs) {
      const auto earlier = unplaced_.find(input);
      if (earlier == unplaced_.end()) continue;
      start.operators.insert(earlier->second.operators.begin(), earlier->second.operators.end());
      start.inputs.insert(earlier->second.inputs.begin(), earlier->second.inputs.end());
    }
    return start;
  }

  void Resolve(Position op) {
    const Node& node = executed_[op];
    // The runtime replaces the model's own quantise nodes when it changes their signedness.
    if (!cores_[op] && (!IsInserted(op) || node.type.ends_with("uantizeLinear"))) {
      Claim(op, CoreBelowInputs(op));
    }
    Unplaced start = Start(op);
    if (IsInserted(op) && start.operators.empty()) {
      links_[op].link = Link::kInserted;
      if (const auto value = ValueOf(node.inputs[0])) values_.emplace(node.outputs[0], *value);
      return;
    }

    const std::optional<Position> core = cores_[op];
    if (core && ProducersOfOutputs(node).empty()) InferOutputs(op, *core);
    const Region ends = ProducersOfOutputs(node);
    if (ends.empty()) {
      if (core) links_[op] = source_.LinkTo(*core, {});
      if (!core) start.operators.insert(op);
      for (const std::string& output : node.outputs) unplaced_[output] = start;
      if (LooksInserted(node.name, node.type) && !core) links_[op].link = Link::kInserted;
      return;
    }

    Region region = Between(start.inputs, ends, core);
    owned_.insert(region.begin(), region.end());
    if (start.operators.empty()) {
      links_[op] = source_.LinkTo(core.value_or(LastWorker(region)), region);
    } else {
      ShareWithUnplaced(op, start.operators, std::move(region));
    }
    if (LooksInserted(node.name, node.type) && !core) links_[op] = {Link::kInserted};
  }

  // The region covers this operator and some before it. One node may expand to several operators,
  // as a function does. If they are more than one node, which is which is not known.
  void ShareWithUnplaced(Position op, Region sharers, Region region) {
    if (const std::optional<Position> core = cores_[op]) {
      Region own = {*core};
      for (const Position position : region) {
        const auto is_own = [&](const std::string& input) {
          const std::optional<Position> producer = source_.Producer(input);
          return producer && own.contains(*producer);
        };
        if (std::ranges::any_of(source_[position].inputs, is_own)) own.insert(position);
      }
      links_[op] = source_.LinkTo(*core, own);
      std::erase_if(region, [&](Position position) { return own.contains(position); });
    } else {
      sharers.insert(op);
    }
    if (region.empty()) return;
    const NodeLink link = source_.LinkTo(LastWorker(region), region);
    for (const Position sharer : sharers) {
      if (link.nodes.size() == 1 && links_[sharer].link == Link::kUnknown) links_[sharer] = link;
    }
  }

  Position LastWorker(const Region& region) const {
    for (const Position position : std::views::reverse(region)) {
      if (!DoesNothing(source_[position].type)) return position;
    }
    return *region.rbegin();
  }

  const SourceGraph& source_;
  const SourceGraph executed_;
  std::vector<std::optional<Position>> cores_;
  std::vector<bool> is_core_;
  Region owned_;
  std::unordered_map<std::string_view, std::string_view> values_;
  Tensors held_;  // Source tensors that exist in the graph that ran.
  std::unordered_map<std::string_view, Unplaced> unplaced_;
  std::vector<NodeLink> links_;
};

}  // namespace

std::vector<NodeLink> LinkByGraph(const SourceGraph& source, const Graph& executed) {
  return GraphLinker(source, executed).Run();
}

}  // namespace opmeter::link
