#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "core/io/input.h"
#include "core/profile/profile.h"

namespace opmeter {

struct Format {
  std::string_view name;
  std::array<std::string_view, 2> help;  // Who writes it, and its kinds of file.
  const Traits& traits;
  // It may look at the whole content, and consumes none.
  bool (*recognises)(Input& input);
  Result<std::vector<Profile>> (*read)(Input& input);
  // For formats whose files can be companions, which have the format's name as theirs.
  bool (*join)(Profile& profile, const Profile& companion) = nullptr;
};

// The first that recognises a stream reads it.
std::span<const Format> Formats();

// For a name that is no format's, such as that of an app's own runtime, the traits say nothing.
const Traits& TraitsOf(std::string_view format);

// The format's profiles, with their traits, and checked.
Result<std::vector<Profile>> ReadAs(const Format& format, Input& input);

// The profiles in one stream. Content that no format recognises is an error
// which says what it seems to be.
Result<std::vector<Profile>> ReadProfiles(Input& input);

}  // namespace opmeter
