#pragma once

#include <string>
#include <string_view>

namespace opmeter {

// The file's name; or, where exporters give all models that name, the nearest folder that tells
// models apart and then the file's name.
std::string TellingPartOf(std::string_view model_path);

}  // namespace opmeter
