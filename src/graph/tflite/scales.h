#pragma once

#include <map>
#include <string>
#include <string_view>

#include "tensor/scale.h"

namespace opmeter::tflite {

struct Scales {
  std::map<std::string, Scale> inputs;
  std::map<std::string, Scale> outputs;
};

// Of those that are quantised with one scale, by their names in the signature; an empty name is the
// first. ReadModel has accepted the bytes.
Scales ReadScales(std::string_view bytes, std::string_view signature);

}  // namespace opmeter::tflite
