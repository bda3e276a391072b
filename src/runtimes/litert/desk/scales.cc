#include "runtimes/litert/desk/scales.h"

#include <algorithm>

#include "runtimes/litert/desk/model_generated.h"

namespace opmeter::tflite {
namespace {

using flatbuffers::GetString;
using flatbuffers::VectorLength;

void Add(const stored::Subgraph& graph, std::uint32_t number, const flatbuffers::String* name,
         std::map<std::string, Scale>& scales) {
  if (number >= VectorLength(graph.tensors())) return;
  const stored::Tensor& tensor = *graph.tensors()->Get(number);
  const stored::Quantisation* how = tensor.quantisation();
  if (how == nullptr || VectorLength(how->scales()) != 1 || VectorLength(how->zeros()) != 1 ||
      !(how->scales()->Get(0) > 0))
    return;
  scales[GetString(name == nullptr ? tensor.name() : name)] = {
      how->scales()->Get(0), static_cast<double>(how->zeros()->Get(0))};
}

}  // namespace

Scales ReadScales(std::string_view bytes, std::string_view signature) {
  const stored::Model& model = *stored::GetModel(bytes.data());
  Scales scales;
  const auto each = [](const auto* rows, auto visit) {
    if (rows != nullptr) std::for_each(rows->begin(), rows->end(), visit);
  };
  if (VectorLength(model.signatures()) == 0) {
    const stored::Subgraph& graph = *model.subgraphs()->Get(0);
    each(graph.inputs(), [&](int tensor) { Add(graph, tensor, nullptr, scales.inputs); });
    each(graph.outputs(), [&](int tensor) { Add(graph, tensor, nullptr, scales.outputs); });
    return scales;
  }
  for (const stored::Signature* row : *model.signatures()) {
    if ((!signature.empty() && GetString(row->key()) != signature) ||
        row->subgraph() >= model.subgraphs()->size())
      continue;
    const stored::Subgraph& graph = *model.subgraphs()->Get(row->subgraph());
    each(row->inputs(),
         [&](const stored::Alias* one) { Add(graph, one->tensor(), one->name(), scales.inputs); });
    each(row->outputs(),
         [&](const stored::Alias* one) { Add(graph, one->tensor(), one->name(), scales.outputs); });
    break;
  }
  return scales;
}

}  // namespace opmeter::tflite
