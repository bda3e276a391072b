#pragma once

#include <string_view>

#include "base/result.h"
#include "core/graph/graph.h"

namespace opmeter::tflite {

bool RecognisesModel(std::string_view bytes);
// Every subgraph is one of the model's functions. A node's name is that of its first output.
// Signatures have only their inputs' names and shapes. A file that declares none has a nameless
// one.
Result<Model> ReadModel(std::string_view bytes);

}  // namespace opmeter::tflite
