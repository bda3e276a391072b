#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "core/io/input.h"
#include "core/profile/profile.h"

// opmeter's own saved profiles.
namespace opmeter::opm {

// Inside the zstd frame: the magic, the version, then chunks, each after its length. Both numbers
// are four bytes, little-endian.
inline constexpr std::string_view kMagic = "opmeter profile\n";
inline constexpr std::uint32_t kVersion = 1;
inline constexpr std::uint32_t kMaxChunkSize = std::uint32_t{256} << 20;

bool Recognises(Input& input);
Result<std::vector<Profile>> Read(Input& input);

using Sink = std::function<Status(std::string_view bytes)>;
Status Write(std::span<const Profile> profiles, const Sink& sink);

}  // namespace opmeter::opm
