#pragma once

#include <filesystem>
#include <string_view>

#include "core/graph/graph.h"

namespace opmeter::llamacpp {

inline bool IsGguf(std::string_view bytes) { return bytes.starts_with("GGUF"); }

// A GGUF file holds weights and no graph, so the model has only constants. One that does not
// generate text is refused.
Result<Model> ReadGguf(std::string_view bytes);

// Names the other parts of a model that is split, for which ReadGguf has left room.
void NameOtherParts(Model& model, const std::filesystem::path& path);

}  // namespace opmeter::llamacpp
