#include "runtimes/onnxruntime/desk/link/by_name.h"

#include <algorithm>
#include <map>
#include <string>

#include "runtimes/onnxruntime/desk/link/fusions.h"
#include "runtimes/onnxruntime/desk/link/regions.h"

namespace opmeter::link {
namespace {

constexpr auto kNotFound = std::string_view::npos;

bool RemoveSuffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

// The runtime keeps generated names unique with "_token_<number>".
bool RemoveToken(std::string_view& name) {
  std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  if (stem.size() == name.size() || !RemoveSuffix(stem, "_token_")) return false;
  name = stem;
  return true;
}

bool Anywhere(Position /*position*/) { return true; }

// A blocked-layout operator is named "<its output tensor>_nchwc".
std::optional<Position> CoreOfBlocked(const SourceGraph& source, std::string_view tensor,
                                      const Fusion& fusion) {
  tensor = WithoutCastPrefix(tensor);
  if (const std::optional<Position> producer = source.Producer(tensor)) {
    return CoreAbove(source, *producer, fusion, Anywhere);
  }
  // Where the runtime has moved a Transpose past a node, it has named the new tensor after the
  // node.
  if (const std::optional<Position> named = source.Named(tensor)) {
    return CoreAbove(source, *named, fusion, Anywhere);
  }
  // These two run as depthwise convolutions.
  if (RemoveSuffix(tensor, "_bn") || RemoveSuffix(tensor, "_mul")) return source.Producer(tensor);
  return std::nullopt;
}

// A fused operator is often named "<one of its nodes>/<Optimiser>Fusion/".
std::optional<Position> CoreOfFused(const SourceGraph& source, std::string_view name,
                                    const Fusion& fusion) {
  while (true) {
    RemoveSuffix(name, "/");
    const std::size_t slash = name.rfind('/');
    if (slash == kNotFound) return std::nullopt;
    const std::string_view step = name.substr(slash);
    if (step.find("Fusion") == kNotFound && step != "/duplicated") return std::nullopt;
    name = name.substr(0, slash);
    if (const std::optional<Position> named = source.Named(name)) {
      return CoreAbove(source, *named, fusion, Anywhere).value_or(*named);
    }
    RemoveToken(name);
  }
}

bool IsAncestor(const SourceGraph& source, Position ancestor, Position descendant) {
  for (Region pending = {descendant}; !pending.empty();) {
    const Position position = pending.extract(std::prev(pending.end())).value();
    if (position <= ancestor) return position == ancestor;
    for (const std::string& input : source[position].inputs) {
      if (const std::optional<Position> producer = source.Producer(input))
        pending.insert(*producer);
    }
  }
  return false;
}

class NameLinker {
 public:
  NameLinker(const SourceGraph& source, std::span<const Operator* const> operators)
      : source_(source), operators_(operators), cores_(operators.size()), owners_(source.size()) {}

  std::vector<NodeLink> Run() {
    for (std::size_t i = 0; i < operators_.size(); ++i) {
      const Operator& op = *operators_[i];
      // The name that the runtime makes up for an unnamed node can be another node's own.
      std::optional<Position> core = CoreByIndex(source_, op);
      if (!core) core = CoreByName(source_, op.name, op.type);
      if (core) Claim(i, *core);
    }
    FindCoresByOrder();
    std::vector<NodeLink> links(operators_.size());
    for (std::size_t i = 0; i < operators_.size(); ++i) {
      if (const std::optional<Position> core = cores_[i]) {
        links[i] = source_.LinkTo(*core, Grow(i, *core));
      } else if (LooksInserted(operators_[i]->name, operators_[i]->type)) {
        links[i].link = Link::kInserted;
      }
    }
    return links;
  }

 private:
  void Claim(std::size_t op, Position core) {
    cores_[op] = core;
    owners_[core] = op;
  }

  // Operators with names like "Gelu_token_3". If there are as many of a kind as there are free
  // cores, and each core feeds the next, they can have run in only one order.
  void FindCoresByOrder() {
    std::map<std::string_view, std::vector<std::size_t>> kinds;
    for (std::size_t i = 0; i < operators_.size(); ++i) {
      const std::string& type = operators_[i]->type;
      if (!cores_[i] && !MayBeInserted(type)) kinds[Fusion(type).kind()].push_back(i);
    }
    // With no name in common, this is another model, and an order proves nothing.
    const auto found = [](const std::optional<Position>& core) { return core.has_value(); };
    if (std::ranges::count_if(cores_, found) * 2 < std::ssize(operators_) - Inserted()) return;

    for (const auto& [kind, ops] : kinds) {
      const std::vector<Position> cores = FreeCores(ops);
      if (cores.size() != ops.size()) continue;
      bool forced = true;
      for (std::size_t k = 0; k < ops.size() && forced; ++k) {
        forced = Fusion(operators_[ops[k]]->type).MayHaveCore(source_[cores[k]].type) &&
                 (k == 0 || IsAncestor(source_, cores[k - 1], cores[k]));
      }
      for (std::size_t k = 0; k < ops.size() && forced; ++k) Claim(ops[k], cores[k]);
    }
  }

  std::ptrdiff_t Inserted() const {
    return std::ranges::count_if(
        operators_, [](const Operator* op) { return LooksInserted(op->name, op->type); });
  }

  std::vector<Position> FreeCores(const std::vector<std::size_t>& ops) const {
    std::map<std::string_view, Fusion> fusions;
    for (const std::size_t op : ops)
      fusions.try_emplace(operators_[op]->type, operators_[op]->type);
    std::vector<Position> cores;
    for (Position position = 0; position < source_.size(); ++position) {
      const Node& node = source_[position];
      const auto fits = [&](const auto& entry) { return entry.second.MayHaveCore(node.type); };
      if (!owners_[position] && !node.outputs.empty() && !source_.IsConstant(node.outputs[0]) &&
          std::ranges::any_of(fusions, fits)) {
        cores.push_back(position);
      }
    }
    return cores;
  }

  // Nodes that did not run by themselves, and that this operator's type can have absorbed.
  Region Grow(std::size_t op, Position core) {
    const Fusion fusion(operators_[op]->type);
    const auto before = [&](Position position) {
      return !owners_[position] && fusion.MayAbsorbBefore(source_[position].type);
    };
    const auto after = [&](Position position) {
      return !owners_[position] && fusion.MayAbsorbAfter(source_[position].type);
    };
    Region region = {core};
    GrowUp(source_, region, before);

    std::set<std::string_view> inputs;
    for (const Position position : region) {
      for (const std::string& input : source_[position].inputs) {
        const std::string_view original = source_.Original(input);
        inputs.insert(original);
        // A quantised tensor comes with its scale and zero point.
        if (const std::optional<Position> producer = source_.Producer(original)) {
          inputs.insert(source_[*producer].outputs.begin(), source_[*producer].outputs.end());
        }
      }
    }
    GrowDown(source_, core, region, after, [&](const Node& node, std::string_view tensor) {
      const std::string_view original = source_.Original(tensor);
      if (!fusion.MayAddResidual()) return inputs.contains(original);
      const std::optional<Position> producer = source_.Producer(original);
      // A Gemm has one addend, so it takes only an Add that directly follows its MatMul.
      const Node& main = source_[core];
      if (main.type == "Gemm" ||
          (main.type == "MatMul" &&
           std::ranges::find_first_of(node.inputs, main.outputs) == node.inputs.end())) {
        return false;
      }
      return (node.type == "Add" || node.type == "Sum") &&
             (!producer || owners_[*producer].value_or(op) < op);
    });
    GrowUp(source_, region, before);
    for (const Position position : region) owners_[position] = op;
    return region;
  }

  const SourceGraph& source_;
  std::span<const Operator* const> operators_;
  std::vector<std::optional<Position>> cores_;
  std::vector<std::optional<std::size_t>> owners_;
};

}  // namespace

std::optional<Position> CoreByName(const SourceGraph& source, std::string_view name,
                                   std::string_view type) {
  const Fusion fusion(type);
  const auto named = [&](std::string_view candidate) {
    const std::optional<Position> node = source.Named(candidate);
    return node && fusion.MayHaveCore(source[*node].type) ? node : std::nullopt;
  };
  if (const std::optional<Position> node = named(name)) return node;
  // "Gelu_token_3" was made from the type, and not from a node that happens to be called "Gelu".
  while (RemoveToken(name)) {
    if (const std::optional<Position> node = named(name); node && name != type) return node;
  }
  if (RemoveSuffix(name, "_nchwc")) return CoreOfBlocked(source, name, fusion);
  if (RemoveSuffix(name, "_quant") || RemoveSuffix(name, "_nhwc")) return named(name);
  if (constexpr std::string_view kFused = "fused "; name.starts_with(kFused)) {
    return CoreByName(source, name.substr(kFused.size()), type);
  }
  return CoreOfFused(source, name, fusion);
}

std::string_view WithoutCastPrefix(std::string_view tensor) {
  constexpr std::string_view kPrefix = "InsertedPrecisionFreeCast_";
  return tensor.starts_with(kPrefix) ? tensor.substr(kPrefix.size()) : tensor;
}

bool IsUnnamed(const Operator& op) {
  return op.index && op.name == op.type + "_" + std::to_string(*op.index);
}

std::optional<Position> CoreByIndex(const SourceGraph& source, const Operator& op) {
  if (!op.index || !IsUnnamed(op)) return std::nullopt;
  const std::optional<Position> node = source.Numbered(*op.index);
  return node && source[*node].name.empty() && source[*node].type == op.type ? node : std::nullopt;
}

std::vector<NodeLink> LinkByName(const SourceGraph& source,
                                 std::span<const Operator* const> operators) {
  return NameLinker(source, operators).Run();
}

}  // namespace opmeter::link
