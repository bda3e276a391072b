#pragma once

#include <cstddef>

namespace opmeter {

// Starts to fetch memory that is about to be used, so that its cache misses overlap. Any address
// will do.
inline void Prefetch(const void* start, std::size_t size) {
  constexpr std::size_t kLine = 64;
  for (std::size_t offset = 0; offset < size; offset += kLine)
    __builtin_prefetch(static_cast<const char*>(start) + offset);
}

void Prefetch(const auto& object) { Prefetch(&object, sizeof object); }

}  // namespace opmeter
