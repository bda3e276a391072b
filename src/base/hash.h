#pragma once

#include <cstdint>
#include <string_view>

namespace opmeter {

// XXH64, which a test holds equal to the reference library's. What ships in apps builds without it.
std::uint64_t Hash(std::string_view bytes, std::uint64_t seed = 0);

}  // namespace opmeter
