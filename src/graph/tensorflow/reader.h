#pragma once

#include <string_view>

#include "base/result.h"
#include "graph/graph.h"

// A SavedModel's saved_model.pb, or a frozen GraphDef.
namespace opmeter::tensorflow {

// The text formats too, which ReadModel refuses.
bool RecognisesModel(std::string_view bytes);

// A GraphDef gets one signature, of all its placeholders and all the nodes that could be outputs.
Result<Model> ReadModel(std::string_view bytes);

}  // namespace opmeter::tensorflow
