#include "runtimes/onnxruntime/desk/link/link.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "runtimes/onnxruntime/desk/link/by_graph.h"
#include "runtimes/onnxruntime/desk/link/by_name.h"
#include "runtimes/onnxruntime/desk/link/fusions.h"
#include "runtimes/onnxruntime/desk/link/operands.h"

namespace opmeter {
namespace {

using link::NodeLink;
using link::Position;
using link::SourceGraph;

// One way to read a group of operators: as those of this source graph.
struct Reading {
  const Graph* source;
  const Graph* executed;
  std::vector<NodeLink> links;
  std::vector<const Node*> executed_nodes;  // May hold nulls.
  std::ptrdiff_t score = 0;
};

// Where each operator is in the graph that ran.
std::vector<std::optional<Position>> Locate(std::span<const Operator* const> operators,
                                            const SourceGraph& source, const Graph& executed,
                                            const std::vector<NodeLink>& links) {
  const SourceGraph graph(executed, nullptr);
  std::map<std::string_view, std::vector<Position>> unnamed_nodes;
  for (Position position = 0; position < graph.size(); ++position) {
    if (graph[position].name.empty()) unnamed_nodes[graph[position].type].push_back(position);
  }
  std::vector<std::optional<Position>> places(operators.size());
  std::map<std::string_view, std::vector<std::size_t>> unnamed_operators;
  for (std::size_t i = 0; i < operators.size(); ++i) {
    const Operator& op = *operators[i];
    if (const auto named = graph.Named(op.name);
        named && graph[*named].type == op.type && !link::CoreByIndex(source, op)) {
      places[i] = named;
    } else if (link::IsUnnamed(op)) {
      // Saving renumbers the nodes, but one that was in the model has the model's number.
      std::vector<Position>& nodes = unnamed_nodes[op.type];
      const std::optional<Position> core = link::CoreByIndex(source, op);
      const auto node = std::ranges::find_if(nodes, [&](Position position) {
        return !links[position].nodes.empty() && links[position].nodes[0] == core;
      });
      if (node == nodes.end()) {
        unnamed_operators[op.type].push_back(i);
      } else {
        places[i] = *node;
        nodes.erase(node);
      }
    }
  }
  // The rest were saved in the order that they run.
  for (const auto& [type, rest] : unnamed_operators) {
    const std::vector<Position>& nodes = unnamed_nodes[type];
    if (nodes.size() != rest.size()) continue;
    for (std::size_t k = 0; k < rest.size(); ++k) places[rest[k]] = nodes[k];
  }
  return places;
}

Reading Read(std::span<const Operator* const> operators, const Graph& graph, const Graph* executed,
             const SourceGraph* outer) {
  const SourceGraph source(graph, outer);
  Reading reading{&graph, executed, link::LinkByName(source, operators),
                  std::vector<const Node*>(operators.size())};
  if (executed == nullptr) {
    reading.score = std::ranges::count(reading.links, Link::kLinked, &NodeLink::link);
    return reading;
  }
  const std::vector<NodeLink> links = link::LinkByGraph(source, *executed);
  const auto places = Locate(operators, source, *executed, links);
  std::vector<bool> from_graph(operators.size());
  for (std::size_t i = 0; i < operators.size(); ++i) {
    const std::optional<Position> place = places[i];
    if (!place) continue;
    ++reading.score;
    reading.executed_nodes[i] = &executed->nodes[*place];
    if (links[*place].link != Link::kUnknown) {
      reading.links[i] = links[*place];
      from_graph[i] = true;
    }
  }
  // Where the graph gave no answer the name's stands, as far as it takes no node from another.
  link::Region taken;
  for (const NodeLink& found : links) taken.insert(found.nodes.begin(), found.nodes.end());
  for (std::size_t i = 0; i < operators.size(); ++i) {
    const auto is_taken = [&](Position node) { return taken.contains(node); };
    if (!from_graph[i] && std::ranges::any_of(reading.links[i].nodes, is_taken))
      reading.links[i] = {};
  }
  // Every node of a branch runs, so one with nodes to spare is not the branch that was taken.
  if (std::ssize(executed->nodes) == reading.score) ++reading.score;
  return reading;
}

const Graph* SubgraphOf(const Node* node, const std::string& role) {
  if (node == nullptr) return nullptr;
  const auto found = std::ranges::find(node->subgraphs, role, &Graph::role);
  return found == node->subgraphs.end() ? nullptr : &*found;
}

class ProfileLinker {
 public:
  explicit ProfileLinker(Profile& profile) : profile_(profile) {
    profile.source_nodes.clear();
    for (const OpId id : profile.operators.ids()) {
      Operator& op = profile.operators[id];
      op.link = Link::kUnknown;
      op.source_nodes.clear();
      groups_[op.parent][op.branch].push_back(id);
    }
  }

  using Candidates = std::vector<std::pair<const Graph*, const Graph*>>;  // Source, and executed.

  void LinkChildren(OpId parent, const Candidates& candidates, const SourceGraph* outer,
                    bool ambiguous) {
    const auto branches = groups_.find(parent);
    if (branches == groups_.end() || candidates.empty()) return;
    for (const auto& [branch, ids] : branches->second) {
      std::vector<const Operator*> operators;
      for (const OpId id : ids) operators.push_back(&profile_.operators[id]);
      std::vector<Reading> readings;
      for (const auto& [source, executed] : candidates) {
        readings.push_back(Read(operators, *source, executed, outer));
      }
      const auto best = std::ranges::max_element(readings, {}, &Reading::score)->score;
      std::erase_if(readings, [&](const Reading& reading) { return reading.score < best; });
      for (const Reading& reading : readings) {
        Apply(reading, ids, outer, ambiguous || readings.size() > 1);
      }
    }
  }

  const std::map<OpId, const Node*>& executed_nodes() const { return executed_nodes_; }

  // Convolutions and matrix products outside subgraphs that should have run, and have no operator.
  std::size_t CountMissingProducts(const Graph& graph) const {
    const SourceGraph source(graph, nullptr);
    return std::ranges::count_if(graph.nodes, [&](const Node& node) {
      return link::IsProduct(node.type) && !node.outputs.empty() &&
             !source.IsConstant(node.outputs[0]) && !ids_.contains(&node);
    });
  }

 private:
  void Apply(const Reading& reading, const std::vector<OpId>& ids, const SourceGraph* outer,
             bool ambiguous) {
    const SourceGraph source(*reading.source, outer);
    CountWork(reading, ids, source, ambiguous);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const NodeLink& found = reading.links[i];
      Operator& op = profile_.operators[ids[i]];
      if (reading.executed_nodes[i] != nullptr)
        executed_nodes_.emplace(ids[i], reading.executed_nodes[i]);
      if (found.nodes.empty()) {
        if (op.link == Link::kUnknown) op.link = found.link;
        continue;
      }
      op.link = ambiguous ? Link::kAmbiguous : Link::kLinked;
      for (const Position node : found.nodes) op.source_nodes.push_back(IdOf(source, source[node]));

      Candidates subgraphs;
      for (const Graph& subgraph : source[found.nodes[0]].subgraphs) {
        subgraphs.emplace_back(&subgraph, SubgraphOf(reading.executed_nodes[i], subgraph.role));
      }
      LinkChildren(ids[i], subgraphs, &source, ambiguous);
    }
  }

  void CountWork(const Reading& reading, const std::vector<OpId>& ids, const SourceGraph& source,
                 bool ambiguous) {
    std::optional<SourceGraph> executed;
    if (reading.executed != nullptr) executed.emplace(*reading.executed, nullptr);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      Operator& op = profile_.operators[ids[i]];
      const std::vector<Position>& nodes = reading.links[i].nodes;
      const Node* const core = nodes.empty() || ambiguous ? nullptr : &source[nodes[0]];
      const Node* const ran = ambiguous ? nullptr : reading.executed_nodes[i];
      work::OnnxNode facts{.keys = profile_.source.step ? profile_.source.step->MeanKeys()
                                                        : std::nullopt};
      // The runtime pads a convolution's weights, and may pack or join those of other products.
      if (core != nullptr && op.type == "Conv") link::AddFacts(source, *core, facts);
      if (ran != nullptr && executed) link::AddFacts(*executed, *ran, facts);
      if (core != nullptr) link::AddFacts(source, *core, facts);
      link::Recount(op, profile_.shapes, facts);
    }
  }

  SourceNodeId IdOf(const SourceGraph& source, const Node& node) {
    const auto [place, is_new] = ids_.try_emplace(&node);
    if (is_new) {
      const std::string& name =
          node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
      const std::size_t slash = name.rfind('/');
      const std::string path = slash == std::string::npos ? "" : name.substr(0, slash);
      place->second =
          profile_.source_nodes.Add({name, node.type, node.scope.empty() ? path : node.scope,
                                     node.inputs, node.outputs, node.flow});
      profile_.source_nodes.back().pattern = node.pattern;
      link::DescribeWeights(source, node, profile_.source_nodes.back());
    }
    return place->second;
  }

  Profile& profile_;
  std::map<OpId, std::map<std::uint32_t, std::vector<OpId>>> groups_;
  std::map<const Node*, SourceNodeId> ids_;
  std::map<OpId, const Node*> executed_nodes_;
};

}  // namespace

std::map<OpId, const Node*> LinkOperators(Profile& profile, const Graph& source,
                                          const Graph* executed) {
  constexpr std::string_view kCode = "nodes_not_found";
  std::erase_if(profile.warnings, [&](const Warning& warning) { return warning.code == kCode; });
  ProfileLinker linker(profile);
  linker.LinkChildren(kNo<OpId>, {{&source, executed}}, nullptr, false);
  // Names like MatMul_0 fit any model, so every operator of a user's file can be linked to the
  // wrong one.
  const std::size_t missing = profile.source.file.empty() ? 0 : linker.CountMissingProducts(source);
  if (missing > 0) {
    profile.warnings.push_back(
        {std::string(kCode),
         fmt::format("{} of the model's convolutions and matrix products match no operator in the "
                     "profile; the profile may come from a different model",
                     missing)});
  }
  return linker.executed_nodes();
}

}  // namespace opmeter
