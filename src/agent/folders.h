#pragma once

#include <algorithm>
#include <filesystem>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace opmeter::agent {

// In order of name. A folder that cannot be listed has none.
inline std::vector<std::filesystem::path> EntriesStartingWith(const std::filesystem::path& folder,
                                                              std::string_view start) {
  std::vector<std::filesystem::path> entries;
  std::error_code missing;
  for (const std::filesystem::directory_entry& entry :
       std::filesystem::directory_iterator(folder, missing)) {
    if (entry.path().filename().string().starts_with(start)) entries.push_back(entry.path());
  }
  std::ranges::sort(entries);
  return entries;
}

// On Windows the code's own number is no errno value.
inline Status ErrorOf(const std::error_code& error, std::string_view context) {
  return SystemError(error.default_error_condition().value(), context);
}

}  // namespace opmeter::agent
