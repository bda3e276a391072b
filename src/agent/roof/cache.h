#pragma once

#include "agent/protocol/messages.h"

// This machine's roofs, which are kept in the user's cache folder.
namespace opmeter::agent {

KnownRoof CachedRoof(int threads);
// Measures the roof, and joins that with the cached one.
KnownRoof MeasureRoof(int threads);

}  // namespace opmeter::agent
