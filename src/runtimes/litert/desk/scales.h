#pragma once

#include <string_view>

#include "core/tensor/scale.h"

namespace opmeter::tflite {

// Of the inputs and outputs that are quantised with one scale, by their names in the signature; an
// empty name is the first. ReadModel has accepted the bytes.
Scales ReadScales(std::string_view bytes, std::string_view signature);

}  // namespace opmeter::tflite
