#pragma once

#include "formats/opr/contents.h"

// Version 1 of .opr had a fixed layout, and other models, rows and series.
namespace opmeter::opr::version1 {

// It fills in the contents' step of the clock.
Result<Layout> ReadLayout(const Bytes& bytes, Contents& contents);

// Reads the models, rows and series, in the latest version's form.
Status ReadNames(const Bytes& bytes, Contents& contents);

}  // namespace opmeter::opr::version1
