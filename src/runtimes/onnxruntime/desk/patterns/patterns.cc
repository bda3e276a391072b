#include "runtimes/onnxruntime/desk/patterns/patterns.h"

#include <algorithm>
#include <ranges>
#include <span>

#include "runtimes/onnxruntime/desk/onnx_file.h"

namespace opmeter::onnx::patterns {
namespace {

using Names = std::unordered_set<std::string>;

// From the last node to the first, so that a pattern is seen whole before any part of it is.
void Search(const View& view, const stored::Graph& graph, std::span<const Pattern> patterns,
            const std::function<void(const Pattern&, const Match&, const Build&)>& found) {
  std::set<const Node*> taken;
  for (const Node& node : graph.nodes() | std::views::reverse) {
    if (!IsStandard(node.domain()) || node.outputs().empty()) continue;
    for (const Pattern& pattern : patterns) {
      Match match(view, node);
      const Build build = pattern.match(match);
      if (!build || !match.IsClosed() || match.MayAddAxes() ||
          std::ranges::any_of(match.nodes, [&](const Node* one) { return taken.contains(one); }))
        continue;
      taken.insert(match.nodes.begin(), match.nodes.end());
      found(pattern, match, build);
    }
  }
}

void FindIn(const stored::Model& model, const stored::Graph& graph, const View* outer,
            std::map<std::string, std::string>& names) {
  const View view(model, graph, outer);
  Search(view, graph, kPatterns, [&](const Pattern& pattern, const Match& match, const Build&) {
    for (const Node* node : match.nodes) {
      if (node != match.remade) names[node->outputs(0)] = pattern.name;
    }
  });
  for (const Node& node : graph.nodes()) {
    for (const stored::Attribute& attribute : node.attributes()) {
      if (attribute.has_graph()) FindIn(model, attribute.graph(), &view, names);
    }
  }
}

Names NamesIn(stored::Graph& top) {
  Names names;
  ForEachGraph(top, [&](const stored::Graph& graph) {
    for (const stored::Value& input : graph.inputs()) names.insert(input.name());
    for (const stored::Tensor& tensor : graph.initializers()) names.insert(tensor.name());
    for (const Node& node : graph.nodes()) {
      names.insert(node.name());
      names.insert(node.outputs().begin(), node.outputs().end());
    }
  });
  return names;
}

// Adds the tensors that the graph reads to `used`.
void RemoveUnused(stored::Graph& graph, Names& used) {
  for (const auto* values : {&graph.inputs(), &graph.outputs()}) {
    for (const stored::Value& value : *values) used.insert(value.name());
  }
  const auto is_used = [&](const std::string& name) {
    return !name.empty() && used.contains(name);
  };
  for (Node& node : *graph.mutable_nodes() | std::views::reverse) {
    if (std::ranges::none_of(node.outputs(), is_used)) {
      node.clear_outputs();
      continue;
    }
    used.insert(node.inputs().begin(), node.inputs().end());
    for (stored::Attribute& attribute : *node.mutable_attributes()) {
      if (!attribute.has_graph()) continue;
      // Two branches may give one name to different tensors.
      Names inside;
      RemoveUnused(*attribute.mutable_graph(), inside);
      used.merge(inside);
    }
  }
  const auto is_unused = [&](const auto& row) { return !is_used(row.name()); };
  EraseIf(*graph.mutable_nodes(), [](const Node& node) { return node.outputs().empty(); });
  EraseIf(*graph.mutable_initializers(), is_unused);
  EraseIf(*graph.mutable_value_infos(), is_unused);
}

bool ApplyIn(const Pattern& pattern, const stored::Model& model, stored::Graph& graph,
             const View* outer, Names& names) {
  const View view(model, graph, outer);
  bool has_changed = false;
  for (Node& node : *graph.mutable_nodes()) {
    for (stored::Attribute& attribute : *node.mutable_attributes()) {
      if (attribute.has_graph())
        has_changed |= ApplyIn(pattern, model, *attribute.mutable_graph(), &view, names);
    }
  }
  std::map<const Node*, Builder> built;
  Search(view, graph, {&pattern, 1}, [&](const Pattern&, const Match& match, const Build& build) {
    Builder& out = built.try_emplace(&match.root, match.root, names).first->second;
    build(out);
    out.nodes.back().set_outputs(0, match.root.outputs(0));
  });
  google::protobuf::RepeatedPtrField<Node> nodes;
  for (Node& node : *graph.mutable_nodes()) {
    const auto replacement = built.find(&node);
    if (replacement == built.end()) {
      nodes.Add(std::move(node));
      continue;
    }
    for (Node& made : replacement->second.nodes) nodes.Add(std::move(made));
    for (stored::Tensor& made : replacement->second.constants)
      *graph.add_initializers() = std::move(made);
  }
  graph.mutable_nodes()->Swap(&nodes);
  return has_changed || !built.empty();
}

}  // namespace

std::map<std::string, std::string> Find(const stored::Model& model) {
  std::map<std::string, std::string> names;
  FindIn(model, model.graph(), nullptr, names);
  return names;
}

bool Apply(const Pattern& pattern, stored::Model& model) {
  // Each pass takes one link of a chain, such as a scale and then a shift.
  const int passes = pattern.own_operator > 0 ? 1 : 8;
  Names names = NamesIn(*model.mutable_graph());
  int done = 0;
  for (; done < passes && ApplyIn(pattern, model, *model.mutable_graph(), nullptr, names); ++done) {
    Names used;
    RemoveUnused(*model.mutable_graph(), used);
  }
  return done > 0;
}

}  // namespace opmeter::onnx::patterns
