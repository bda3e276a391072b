#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "io/input.h"
#include "profile/profile.h"

namespace opmeter {

struct Format {
  std::string_view name;
  // It may look at the whole content, and consumes none.
  bool (*recognises)(Input& input);
  Result<std::vector<Profile>> (*read)(Input& input);
  // For formats whose files can be companions, which have the format's name as theirs.
  bool (*join)(Profile& profile, const Profile& companion) = nullptr;
};

// The first that recognises a stream reads it.
std::span<const Format> Formats();

// The profiles in one stream. Content that no format recognises is an error
// which says what it seems to be.
Result<std::vector<Profile>> ReadProfiles(Input& input);

}  // namespace opmeter
