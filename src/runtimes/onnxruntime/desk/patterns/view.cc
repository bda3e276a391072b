#include "runtimes/onnxruntime/desk/patterns/view.h"

#include <algorithm>
#include <unordered_set>

#include "core/profile/words.h"
#include "core/tensor/elements.h"
#include "formats/onnx/tensor.h"
#include "runtimes/onnxruntime/desk/onnx_file.h"

namespace opmeter::onnx::patterns {

Numbers Constant::values() const {
  const Result<Tensor> tensor = ValuesOf(*stored);
  if (!tensor.ok() || tensor->type == ElementType::kString) return {};
  Numbers all(count());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = GetElement(*tensor, i);
  return all;
}

const stored::Attribute* AttributeOf(const Node& node, std::string_view name) {
  const auto found = std::ranges::find(node.attributes(), name, &stored::Attribute::name);
  return found == node.attributes().end() ? nullptr : &*found;
}

std::int64_t IntegerOf(const Node& node, std::string_view name, std::int64_t usual) {
  const stored::Attribute* const attribute = AttributeOf(node, name);
  return attribute == nullptr ? usual : attribute->integer();
}

Name InputOf(const Node& node, int place) {
  return place < node.inputs_size() ? Name(node.inputs(place)) : Name();
}

View::View(const stored::Model& model, const stored::Graph& graph, const View* outer)
    : outer_(outer), opset_(OpsetOf(model)) {
  for (const auto* values : {&graph.inputs(), &graph.value_infos(), &graph.outputs()}) {
    for (const stored::Value& value : *values) Declare(value);
  }
  std::unordered_set<Name> fed;
  for (const stored::Value& input : graph.inputs()) {
    if (model.ir_version() >= kFirstToOverride) fed.insert(input.name());
  }
  for (const stored::Tensor& tensor : graph.initializers()) {
    if (!fed.contains(tensor.name()))
      AddConstant(tensor.name(), tensor, {tensor.shape().begin(), tensor.shape().end()});
  }
  for (const Node& node : graph.nodes()) Add(node);
  for (const stored::Value& output : graph.outputs()) ++uses_[Source(output.name())];
}

void View::Declare(const stored::Value& value) {
  const stored::TensorType& type = value.type().tensor();
  const auto& axes = type.shape().axes();
  facts_[value.name()] = {type.element_type(), type.has_shape() ? axes.size() : -1,
                          axes.empty() ? 0 : std::max<std::int64_t>(axes.rbegin()->size(), 0)};
}

void View::AddConstant(Name name, const stored::Tensor& tensor, Shape shape) {
  facts_[name] = {tensor.element_type(), static_cast<int>(shape.size()),
                  shape.empty() ? 0 : shape.back()};
  constants_[name] = {&tensor, std::move(shape)};
}

void View::AddConstantNode(const Node& node) {
  const stored::Attribute& value = node.attributes(0);
  const stored::Tensor* tensor = &value.tensor();
  if (!value.has_tensor()) {
    if (!IsIn(" value_float value_int value_ints ", value.name())) return;
    stored::Tensor& made = literals_.emplace_back();
    made.set_element_type(value.name() == "value_float" ? kFloat : kInt64);
    *made.mutable_int64s() = value.integers();
    if (value.name() == "value_float") made.add_floats(value.number());
    if (value.name() == "value_int") made.add_int64s(value.integer());
    if (value.name() == "value_ints") made.add_shape(value.integers_size());
    tensor = &made;
  }
  AddConstant(node.outputs(0), *tensor, {tensor->shape().begin(), tensor->shape().end()});
}

// Exporters often store a bias flat, and give it its axes in the graph.
void View::FoldShape(const Node& node) {
  const Constant* const from = ConstantOf(InputOf(node, 0));
  Numbers numbers = AxesOf(node);
  constexpr double kLargest = 1e12;
  if (from == nullptr || numbers.empty() || std::ranges::min(numbers) < -1 ||
      std::ranges::max(numbers) > kLargest)
    return;
  Shape shape(numbers.begin(), numbers.end());
  if (node.type() == "Unsqueeze") {
    shape = from->shape;
    std::ranges::sort(numbers);
    for (const double axis : numbers) {
      if (axis < 0 || axis > static_cast<double>(shape.size())) return;
      shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(axis), 1);
    }
  }
  std::ranges::replace(shape, -1, static_cast<std::int64_t>(from->count()));
  if (ElementCount(shape) == from->count()) AddConstant(node.outputs(0), *from->stored, shape);
}

void View::Add(const Node& node) {
  const bool is_known = IsStandard(node.domain()) && node.outputs_size() > 0;
  const int type = FactsOf(InputOf(node, 0)).type;
  if (is_known && (node.type() == "Identity" ||
                   (node.type() == "Cast" && type != 0 && IntegerOf(node, "to", 0) == type))) {
    sources_[node.outputs(0)] = Input(node, 0);
    return;
  }
  for (const std::string& input : node.inputs()) ++uses_[Source(input)];
  for (const stored::Attribute& attribute : node.attributes()) {
    if (attribute.has_graph()) AddUsesIn(attribute.graph());
  }
  if (!is_known) return;
  producers_[node.outputs(0)] = &node;
  const Facts inferred = InferFacts(*this, node);
  Facts& facts = facts_[node.outputs(0)];
  if (facts.type == 0) facts.type = inferred.type;
  if (facts.rank < 0) facts.rank = inferred.rank;
  if (facts.last == 0) facts.last = inferred.last;
  facts.least_rank = inferred.least_rank;
  if (node.type() == "Constant" && node.attributes_size() == 1) AddConstantNode(node);
  if (IsIn(" Reshape Unsqueeze ", node.type())) FoldShape(node);
}

void View::AddUsesIn(const stored::Graph& subgraph) {
  for (const stored::Value& output : subgraph.outputs()) ++uses_[Source(output.name())];
  for (const Node& node : subgraph.nodes()) {
    for (const std::string& input : node.inputs()) ++uses_[Source(input)];
    for (const stored::Attribute& attribute : node.attributes()) {
      if (attribute.has_graph()) AddUsesIn(attribute.graph());
    }
  }
}

Name View::Source(Name tensor) const {
  const auto found = sources_.find(tensor);
  return found == sources_.end() ? tensor : found->second;
}

const Node* View::Producer(Name tensor, std::string_view types) const {
  const auto found = producers_.find(Source(tensor));
  return found != producers_.end() && IsIn(types, found->second->type()) ? found->second : nullptr;
}

int View::CountUses(Name tensor) const {
  const auto found = uses_.find(Source(tensor));
  return found == uses_.end() ? 0 : found->second;
}

Facts View::FactsOf(Name tensor) const {
  const auto found = facts_.find(Source(tensor));
  if (found != facts_.end()) return found->second;
  return outer_ == nullptr ? Facts() : outer_->FactsOf(Source(tensor));
}

const Constant* View::ConstantOf(Name tensor) const {
  const Name name = Source(tensor);
  if (const auto found = constants_.find(name); found != constants_.end()) return &found->second;
  // A subgraph's input hides an outer constant of the same name.
  return outer_ == nullptr || facts_.contains(name) ? nullptr : outer_->ConstantOf(name);
}

Numbers View::SmallValues(Name tensor) const {
  constexpr std::size_t kMost = 16;
  const Constant* const constant = ConstantOf(tensor);
  return constant == nullptr || constant->count() > kMost ? Numbers() : constant->values();
}

std::optional<double> View::Scalar(Name tensor) const {
  const Numbers values = SmallValues(tensor);
  return values.size() == 1 ? std::optional(values[0]) : std::nullopt;
}

Numbers View::AxesOf(const Node& node) const {
  const stored::Attribute* const axes = AttributeOf(node, "axes");
  return axes == nullptr ? SmallValues(InputOf(node, 1))
                         : Numbers(axes->integers().begin(), axes->integers().end());
}

}  // namespace opmeter::onnx::patterns
