#include "runtimes/onnxruntime/desk/idle_model.h"

#include "formats/onnx/onnx.pb.h"

namespace opmeter::onnx {
namespace {

constexpr int kFloat32 = 1;

void Declare(const std::string& name, stored::Value& value) {
  value.set_name(name);
  value.mutable_type()->mutable_tensor()->set_element_type(kFloat32);
}

}  // namespace

std::string IdleModel(int operators) {
  stored::Model model;
  model.set_ir_version(7);
  model.add_opsets()->set_version(13);
  stored::Graph& graph = *model.mutable_graph();
  graph.set_name("idle");
  stored::Tensor& one = *graph.add_initializers();
  one.set_name("one");
  one.set_element_type(kFloat32);
  one.add_floats(1);

  std::string tensor = "x";
  Declare(tensor, *graph.add_inputs());
  for (int i = 0; i < operators; ++i) {
    stored::Node& node = *graph.add_nodes();
    // Small operators in real models are a mix of both kinds, and broadcasting costs more.
    const bool binary = i % 2 == 1;
    node.set_type(binary ? "Add" : "Neg");
    node.add_inputs(tensor);
    if (binary) node.add_inputs(one.name());
    tensor = std::to_string(i);
    node.add_outputs(tensor);
  }
  Declare(tensor, *graph.add_outputs());
  return model.SerializeAsString();
}

}  // namespace opmeter::onnx
