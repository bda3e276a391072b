#pragma once

#include <nlohmann/json.hpp>
#include <vector>

#include "runtimes/onnxruntime/desk/patterns/patterns.h"
#include "runtimes/workshop.h"

namespace opmeter::onnxruntime {

// How a recipe is carried out. Its parts come in this order, and any of them may be left out.
struct Method {
  Recipe recipe;
  bool frees_initializers = false;
  bool fixes_sizes = false;
  nlohmann::json tool;  // A request for _onnx_tools.py.
  std::vector<const onnx::patterns::Pattern*> patterns;
};

struct Methods {
  std::vector<Method> exact;
  std::vector<Method> lossy;
  std::vector<Method> preparation;
};

// Those that could apply to this model.
Methods MethodsFor(onnx::stored::Model& model, bool is_decoder);

}  // namespace opmeter::onnxruntime
