#pragma once

#include <span>

#include "base/status.h"
#include "opmeter/front_ends.h"

namespace opmeter::telemetry {

// Writes the tensors as NumPy's .npz, without compression. Together they are under 4 GB.
Status WriteNpz(int file, std::span<const opmeter_front_tensor> tensors);

}  // namespace opmeter::telemetry
