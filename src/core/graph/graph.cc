#include "core/graph/graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <queue>
#include <set>
#include <string_view>
#include <tuple>

#include "core/profile/words.h"

namespace opmeter {
namespace {

// The tensors that a subgraph uses and does not define.
std::set<std::string> Captures(const Graph& graph) {
  std::set<std::string> used(graph.outputs.begin(), graph.outputs.end());
  for (const Node& node : graph.nodes) used.insert(node.inputs.begin(), node.inputs.end());
  for (const Node& node : graph.nodes) {
    for (const std::string& output : node.outputs) used.erase(output);
  }
  for (const std::string& input : graph.inputs) used.erase(input);
  for (const auto& [name, shape] : graph.constants) used.erase(name);
  used.erase("");
  return used;
}

// A graph that is already in order stays as it is.
Status Sort(std::vector<Node>& nodes) {
  std::unordered_map<std::string_view, std::size_t> producers;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& output : nodes[i].outputs) {
      if (!output.empty()) producers.emplace(output, i);
    }
  }
  std::vector<std::vector<std::size_t>> consumers(nodes.size());
  std::vector<std::size_t> awaited(nodes.size());
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& input : nodes[i].inputs) {
      if (const auto producer = producers.find(input); producer != producers.end()) {
        consumers[producer->second].push_back(i);
        ++awaited[i];
      }
    }
    if (awaited[i] == 0) ready.push(i);
  }
  std::vector<Node> sorted;
  while (!ready.empty()) {
    const std::size_t next = ready.top();
    ready.pop();
    sorted.push_back(std::move(nodes[next]));
    for (const std::size_t consumer : consumers[next]) {
      if (--awaited[consumer] == 0) ready.push(consumer);
    }
  }
  if (sorted.size() != nodes.size()) return BadInput("its graph has a cycle");
  nodes = std::move(sorted);
  return {};
}

// What leads to a tensor, in terms that an exporter and a quantiser leave alone: the most matrix
// products and convolutions on any path, the steps since the last of them, and the last step's
// type.
using Lineage = std::tuple<int, int, std::string_view>;

std::unordered_map<std::string_view, Lineage> LineagesOf(const Graph& graph) {
  std::unordered_map<std::string_view, Lineage> lineages;
  for (const Node& node : graph.nodes) {
    Lineage lineage;
    for (const std::string& input : node.inputs) {
      if (const auto found = lineages.find(input); found != lineages.end())
        lineage = std::max(lineage, found->second);
    }
    const std::string_view type = node.type;
    const auto is_in_type = [&](std::string_view part) { return type.find(part) != type.npos; };
    if (std::ranges::any_of(std::array{"Conv", "MatMul", "Gemm", "CONV", "FULLY"}, is_in_type)) {
      lineage = {std::get<0>(lineage) + 1, 0, ""};
    } else if (!type.ends_with("uantizeLinear") && !type.ends_with("QUANTIZE") && type != "Cast") {
      lineage = {std::get<0>(lineage), std::get<1>(lineage) + 1,
                 type.substr(type.starts_with("QLinear") ? 7 : 0)};
    }
    for (const std::string& output : node.outputs) lineages[output] = lineage;
  }
  lineages.erase("");
  return lineages;
}

}  // namespace

Result<const Signature*> ChooseSignature(const Model& model, const std::string& wanted) {
  const std::vector<Signature>& all = model.signatures;
  OPMETER_CHECK(!all.empty());
  auto found =
      std::ranges::find(all, wanted.empty() ? "serving_default" : wanted, &Signature::name);
  if (found == all.end() && !wanted.empty()) {
    std::vector<std::string_view> names(all.size());
    std::ranges::transform(all, names.begin(), &Signature::name);
    return BadInput(names[0].empty()
                        ? fmt::format("--signature {}: the model declares no signatures", wanted)
                        : fmt::format("--signature {}: the model's signatures are {}", wanted,
                                      fmt::join(names, ", ")));
  }
  return found == all.end() ? all.data() : &*found;
}

Status Normalise(Graph& graph) {
  for (Node& node : graph.nodes) {
    for (Graph& subgraph : node.subgraphs) {
      OPMETER_TRY(Normalise(subgraph));
      for (const std::string& tensor : Captures(subgraph)) node.inputs.push_back(tensor);
    }
  }
  OPMETER_TRY(Sort(graph.nodes));
  NumberByFlow(graph);
  return {};
}

void NumberByFlow(Graph& graph) {
  std::unordered_map<std::string_view, Node*> unvisited;
  for (Node& node : graph.nodes) {
    for (const std::string& output : node.outputs) unvisited.emplace(output, &node);
  }
  unvisited.erase("");
  const std::unordered_map<std::string_view, Lineage> lineages = LineagesOf(graph);
  // Each node that is open, with the inputs that are still to follow, the next one last.
  std::vector<std::pair<Node*, std::vector<std::string_view>>> path;
  const auto enter = [&](std::string_view tensor) {
    const auto producer = unvisited.find(tensor);
    if (producer == unvisited.end()) return;
    Node* const node = producer->second;
    for (const std::string& output : node->outputs) unvisited.erase(output);
    std::vector<std::string_view> inputs(node->inputs.rbegin(), node->inputs.rend());
    if (IsIn(" Add Mul Sum Max Min QLinearAdd QLinearMul ADD MUL AddV2 ", node->type)) {
      std::ranges::stable_sort(inputs, {}, [&](std::string_view input) {
        const auto found = lineages.find(input);
        return found == lineages.end() ? Lineage() : found->second;
      });
    }
    path.emplace_back(node, std::move(inputs));
  };
  std::uint32_t count = 0;
  for (const std::string& output : graph.outputs) {
    for (enter(output); !path.empty();) {
      if (auto& [node, inputs] = path.back(); !inputs.empty()) {
        const std::string_view next = inputs.back();
        inputs.pop_back();
        enter(next);
      } else {
        node->flow = ++count;
        path.pop_back();
      }
    }
  }
}

}  // namespace opmeter
