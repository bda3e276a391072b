#include "runtimes/tensorflow/desk/flatten.h"

#include <fmt/format.h>

#include <limits>
#include <unordered_set>

#include "runtimes/tensorflow/desk/names.h"

namespace opmeter::tensorflow {
namespace {

using StoredNodes = google::protobuf::RepeatedPtrField<stored::Node>;

// Calls can multiply a small file without end. Past these they stay closed, and so unlinked.
constexpr std::size_t kMostNodes = 1'000'000;
constexpr std::size_t kDeepest = 32;

// Where a function's nodes go.
struct Frame {
  std::string prefix;
  std::string scope;
  std::unordered_map<std::string, std::string> arguments;  // The caller's tensors, by parameter.

  std::string Translate(const std::string& input) const {
    const auto argument = arguments.find(std::string(NodeOf(input)));
    if (!IsControl(input))
      return argument != arguments.end() ? argument->second : prefix + TensorName(input);
    return argument != arguments.end() ? fmt::format("^{}", NodeOf(argument->second))
                                       : fmt::format("^{}{}", prefix, NodeOf(input));
  }
};

// The functions that a node runs, each with the part that it adds to their nodes' names.
std::vector<std::pair<std::string, std::string>> CalleesOf(const stored::Node& node) {
  const auto function = [&](std::string_view key) {
    return AttributeOf(node, key).function().name();
  };
  if (IsCall(node.type())) return {{"", function("f")}};
  if (IsLoop(node.type())) return {{"cond/", function("cond")}, {"body/", function("body")}};
  if (!IsBranch(node.type())) return {{"", node.type()}};  // A function's name is a type too.
  if (node.type().ends_with("If"))
    return {{"then/", function("then_branch")}, {"else/", function("else_branch")}};
  std::vector<std::pair<std::string, std::string>> branches;
  for (const stored::Named& branch : AttributeOf(node, "branches").list().functions())
    branches.emplace_back(fmt::format("branch{}/", branches.size()), branch.name());
  return branches;
}

class Flattener {
 public:
  explicit Flattener(const stored::Graph& graph) {
    for (const stored::Function& function : graph.library().functions())
      functions_.emplace(function.declaration().name(), &function);
    Add(graph.nodes(), {});
  }

  Result<Graph> Finish() && {
    for (Node& node : graph_.nodes) LookThroughCalls(node);
    NameOutputs();
    OPMETER_TRY(Normalise(graph_));
    for (Node& node : graph_.nodes) FollowConstants(node);
    return std::move(graph_);
  }

 private:
  void Add(const StoredNodes& rows, const Frame& frame) {
    for (const stored::Node& row : rows) names_.insert(frame.prefix + row.name());
    for (const stored::Node& row : rows) {
      Node node{frame.prefix + row.name(), row.type()};
      const std::size_t slash = row.name().rfind('/');
      node.scope =
          frame.scope + (slash == std::string::npos ? "" : "/" + row.name().substr(0, slash));
      for (const std::string& input : row.inputs()) node.inputs.push_back(frame.Translate(input));
      NoteConstant(row, node.name + ":0");
      graph_.nodes.push_back(node);
      for (const auto& [role, callee] : CalleesOf(row)) {
        const auto function = functions_.find(callee);
        if (function != functions_.end()) Inline(node, role, *function->second);
      }
    }
  }

  void Inline(const Node& call, const std::string& role, const stored::Function& function) {
    Frame frame{call.name + "/" + role, call.scope};
    const auto is_taken = [&](const stored::Node& row) {
      return names_.contains(frame.prefix + row.name());
    };
    if (open_.size() == kDeepest || open_.contains(&function) || names_.size() > kMostNodes ||
        std::ranges::any_of(function.nodes(), is_taken)) {
      return;
    }
    // A branch's first input chooses it.
    std::size_t next = IsBranch(call.type) ? 1 : 0;
    for (const stored::Named& parameter : function.declaration().parameters()) {
      if (next < call.inputs.size()) frame.arguments[parameter.name()] = call.inputs[next++];
    }
    open_.insert(&function);
    Add(function.nodes(), frame);
    open_.erase(&function);
    if (!role.empty()) return;
    std::unordered_map<std::string_view, const std::string*> returned;
    for (const auto& entry : function.returns()) returned[entry.result()] = &entry.tensor();
    const auto& results = function.declaration().results();
    for (int i = 0; i < results.size(); ++i) {
      if (const auto tensor = returned.find(results[i].name()); tensor != returned.end())
        results_[fmt::format("{}:{}", call.name, i)] = frame.Translate(*tensor->second);
    }
  }

  void NoteConstant(const stored::Node& row, const std::string& tensor) {
    if (row.type() != "Const" && !IsVariable(row.type())) return;
    const stored::Constant& value = AttributeOf(row, "value").constant();
    const stored::Sizes& sizes =
        row.type() == "Const" ? value.shape() : AttributeOf(row, "shape").shape();
    Shape& shape = graph_.constants[tensor];
    for (const auto& axis : sizes.axes()) shape.push_back(axis.size());
    // A value of zero may be left out.
    if (row.type() != "Const" || !shape.empty()) return;
    scalars_[tensor] = value.int32s_size() > 0   ? value.int32s(0)
                       : value.int64s_size() > 0 ? value.int64s(0)
                                                 : 0;
  }

  // The node still waits for the call, which is given all of its inputs.
  void LookThroughCalls(Node& node) const {
    const std::size_t count = node.inputs.size();
    for (std::size_t i = 0; i < count; ++i) {
      // A damaged file can return a call's result to itself.
      for (std::size_t steps = 0; steps < 2 * kDeepest; ++steps) {
        const auto result = results_.find(node.inputs[i]);
        if (result == results_.end()) break;
        node.inputs[i] = result->second;
        node.inputs.push_back(fmt::format("^{}", NodeOf(result->first)));
      }
    }
  }

  // The file does not say how many outputs a node has, so it gets its first and those in use.
  void NameOutputs() {
    std::unordered_map<std::string_view, std::set<std::string>> used;
    for (const Node& node : graph_.nodes) {
      for (const std::string& input : node.inputs) {
        if (!IsControl(input)) used[NodeOf(input)].insert(input);
      }
    }
    for (Node& node : graph_.nodes) {
      // These close the cycles of a loop.
      if (node.type.ends_with("NextIteration")) continue;
      std::set<std::string>& outputs = used[node.name];
      outputs.insert(node.name + ":0");
      node.outputs.assign(outputs.begin(), outputs.end());
    }
  }

  void FollowConstants(Node& node) {
    if (node.type == "GatherV2" && node.inputs.size() > 2) {
      const auto axis = scalars_.find(node.inputs[2]);
      node.axis = axis != scalars_.end() ? axis->second : std::numeric_limits<std::int64_t>::max();
    }
    if (!IsOneOf(node.type, {"Identity", "ReadVariableOp"}) || node.inputs.empty()) return;
    if (const auto read = graph_.constants.find(node.inputs[0]); read != graph_.constants.end())
      graph_.constants.emplace(node.outputs[0], Shape(read->second));
  }

  Graph graph_;
  std::unordered_map<std::string_view, const stored::Function*> functions_;
  std::unordered_set<const stored::Function*> open_;
  std::unordered_set<std::string> names_;
  std::unordered_map<std::string, std::string> results_;  // What each output of a call is.
  std::unordered_map<std::string, std::int64_t> scalars_;
};

}  // namespace

const stored::Attribute::Value& AttributeOf(const stored::Node& node, std::string_view key) {
  for (const stored::Attribute& attribute : node.attributes()) {
    if (attribute.key() == key) return attribute.value();
  }
  return stored::Attribute::Value::default_instance();
}

Result<Graph> Flatten(const stored::Graph& graph) { return Flattener(graph).Finish(); }

}  // namespace opmeter::tensorflow
