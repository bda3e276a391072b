#pragma once

#include <filesystem>

#include "core/graph/graph.h"

namespace opmeter::onnxruntime {

// Sets the model's decoder, from the customary names of its inputs and the export's other files.
// If it has a KV cache and cannot be stepped through, it says why instead.
void FindDecoder(Model& model, const std::filesystem::path& path);

}  // namespace opmeter::onnxruntime
