#include "runtimes/tensorflow/desk/writer.h"

#include "runtimes/tensorflow/desk/model.pb.h"
#include "runtimes/tensorflow/desk/names.h"
#include "runtimes/tensorflow/types.h"

namespace opmeter::tensorflow {
namespace {

stored::Node& AddFloatNode(stored::Graph& graph, std::string_view name, const char* type,
                           const char* type_attribute) {
  stored::Node& node = *graph.add_nodes();
  node.set_name(std::string(name));
  node.set_type(type);
  stored::Attribute& attribute = *node.add_attributes();
  attribute.set_key(type_attribute);
  attribute.mutable_value()->set_type(NumberOf(ElementType::kFloat32));
  return node;
}

}  // namespace

std::string ConfigProto(const SessionChoices& choices) {
  constexpr int kNoPasses = -1;
  constexpr int kAnySize = -1;
  stored::Config config;
  config.set_intra_op_threads(choices.threads);
  // A graph may name the devices of the machine that trained it.
  config.set_soft_placement(true);
  if (!choices.uses_gpu) {
    stored::Config::DeviceLimit& limit = *config.add_device_limits();
    limit.set_type("GPU");
    limit.set_count(0);
  }
  if (!choices.optimises) {
    // Grappler must still inline: a function that stays a call is optimised by its own settings.
    stored::Config::Grappler& grappler = *config.mutable_graph_options()->mutable_grappler();
    grappler.add_only_passes("function");
    grappler.set_fewest_nodes(kAnySize);
    config.mutable_graph_options()->mutable_passes()->set_level(kNoPasses);
  }
  return config.SerializeAsString();
}

std::string IdleGraph(int operators) {
  stored::Graph graph;
  const std::string input(NodeOf(kIdleInput));
  AddFloatNode(graph, input, "Placeholder", "dtype");
  std::string last = input;
  for (int i = 1; i <= operators; ++i) {
    const std::string name(i == operators ? NodeOf(kIdleOutput) : "n" + std::to_string(i));
    // Small operators in real models are a mix of both kinds. oneDNN replaces neither of these.
    const bool binary = i % 2 == 0;
    stored::Node& node = AddFloatNode(graph, name, binary ? "Minimum" : "Neg", "T");
    node.add_inputs(last);
    if (binary) node.add_inputs(input);
    last = name;
  }
  return graph.SerializeAsString();
}

}  // namespace opmeter::tensorflow
