#include "graph/index_limit.h"

#include <algorithm>
#include <set>
#include <string_view>

namespace opmeter {
namespace {

struct Search {
  std::set<std::string_view> carriers;  // Tensors that hold the input's values.
  std::unordered_map<std::string_view, const Shape*> tables;
  std::optional<std::int64_t> limit;
};

bool KeepsValues(std::string_view type) {
  const auto types = {
      "Cast",        "DequantizeLinear", "Expand",    "Flatten",       "Identity",   "Reshape",
      "Slice",       "Squeeze",          "Transpose", "Unsqueeze",     "ExpandDims", "CAST",
      "EXPAND_DIMS", "RESHAPE",          "SQUEEZE",   "STRIDED_SLICE", "TRANSPOSE"};
  return std::ranges::find(types, type) != types.end();
}

void NoteLookup(const Node& node, std::size_t index_at, std::size_t table_at, Search& search) {
  if (node.inputs.size() <= std::max(index_at, table_at)) return;
  const auto table = search.tables.find(node.inputs[table_at]);
  if (!search.carriers.contains(node.inputs[index_at]) || table == search.tables.end()) return;
  const auto rank = std::ssize(*table->second);
  if (node.axis < -rank || node.axis >= rank) return;
  const std::int64_t rows = (*table->second)[node.axis < 0 ? node.axis + rank : node.axis];
  if (rows > 0) search.limit = std::min(rows, search.limit.value_or(rows));
}

void Visit(const Graph& graph, Search& search) {
  for (const auto& [name, shape] : graph.constants) search.tables[name] = &shape;
  for (const Node& node : graph.nodes) {
    for (const Graph& subgraph : node.subgraphs) Visit(subgraph, search);
    if (node.inputs.empty() || node.outputs.empty()) continue;
    if (node.type == "Gather" || node.type == "GatherBlockQuantized" || node.type == "GATHER" ||
        node.type == "GatherV2" || node.type == "ResourceGather") {
      NoteLookup(node, 1, 0, search);
    } else if (node.type == "EMBEDDING_LOOKUP") {
      NoteLookup(node, 0, 1, search);
    } else if (node.type.ends_with("EmbedLayerNormalization")) {
      NoteLookup(node, 0, 2, search);
      NoteLookup(node, 1, 4, search);
    } else if ((KeepsValues(node.type) && search.carriers.contains(node.inputs[0])) ||
               (node.type == "SelectV2" && node.inputs.size() > 2 &&
                search.carriers.contains(node.inputs[2]))) {
      // With SelectV2, Keras wraps negative ids round, and passes the others on as they are.
      search.carriers.insert(node.outputs[0]);
    } else if (const auto table = search.tables.find(node.inputs[0]);
               table != search.tables.end() && (node.type == "DequantizeLinear" ||
                                                node.type == "DEQUANTIZE" || node.type == "Cast")) {
      search.tables.emplace(node.outputs[0], table->second);
    }
  }
}

}  // namespace

std::optional<std::int64_t> IndexLimit(const Model& model, const std::string& input) {
  Search search{.carriers = {input}};
  Visit(model.graph, search);
  for (const Graph& function : model.functions) Visit(function, search);
  return search.limit;
}

}  // namespace opmeter
