#pragma once

#include <string_view>

namespace opmeter::tensorflow {

// "GraphDef" or "SavedModel" for content that starts as one, in binary or text. Otherwise empty.
std::string_view ModelKind(std::string_view head);

}  // namespace opmeter::tensorflow
