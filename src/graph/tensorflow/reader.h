#pragma once

#include <string_view>

#include "base/result.h"
#include "graph/graph.h"

// A SavedModel's saved_model.pb, or a frozen GraphDef.
namespace opmeter::tensorflow {

bool RecognisesModel(std::string_view bytes);
Result<Model> ReadModel(std::string_view bytes);

}  // namespace opmeter::tensorflow
