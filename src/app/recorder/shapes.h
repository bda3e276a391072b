#pragma once

#include <cstdint>
#include <string_view>

#include "app/recorder/recording.h"
#include "app/wire/shapes.h"

namespace opmeter::recorder {

// The row that counts runs of this shape, with its series' group set. A model's first shapes, and
// later ones that prove common, have rows of their own. The rest share the rows of size classes.
std::uint32_t RowOfShape(Recording& recording, std::uint16_t model, std::string_view shape,
                         const wire::ShapeClasses& classes);

}  // namespace opmeter::recorder
