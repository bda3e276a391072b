#pragma once

#include "runtimes/taps.h"

namespace opmeter::litert {

extern const Tapper kTapper;

}  // namespace opmeter::litert
