#pragma once

#include <string_view>

#include "base/result.h"
#include "core/graph/graph.h"

// A SavedModel's saved_model.pb, or a frozen GraphDef.
namespace opmeter::tensorflow {

// A Model's format. A GraphDef has none.
inline constexpr std::string_view kSavedModel = "SavedModel";

// The text formats too, which ReadModel refuses.
bool RecognisesModel(std::string_view bytes);

// A GraphDef gets one signature, of all its placeholders and all the nodes that could be outputs.
Result<Model> ReadModel(std::string_view bytes);

}  // namespace opmeter::tensorflow
