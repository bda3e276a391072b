#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "base/descriptor.h"
#include "base/result.h"

namespace opmeter::agent {

// opmeter's folder in the user's cache. Empty where the user has none.
std::filesystem::path CacheFolder();

// A folder of entries that several agents use at once. The entries that were used longest ago are
// removed to keep the folder within its bound, and within half of the room that its disk has for
// it. An entry that a live agent has taken is never removed: that agent holds a locked file beside
// it.
class SharedCache {
 public:
  SharedCache(std::filesystem::path folder, std::uint64_t most_bytes)
      : folder_(std::move(folder)), most_bytes_(most_bytes) {}
  SharedCache(const SharedCache&) = delete;
  SharedCache& operator=(const SharedCache&) = delete;
  ~SharedCache();

  // For an entry that is being written. Such an entry is removed as soon as no agent holds it.
  static std::string NewPartName();

  const std::filesystem::path& folder() const { return folder_; }

  // Gives the entry's path, whether or not the entry exists.
  Result<std::filesystem::path> Take(const std::string& entry);
  void Release(const std::string& entry);
  // For a new entry, which may pass the bound for as long as it is taken.
  Status MakeRoom(std::uint64_t bytes) const;

 private:
  struct Lease {
    std::filesystem::path path;
    Descriptor lock;
  };

  void Trim(std::uint64_t new_bytes) const;

  std::filesystem::path folder_;
  std::uint64_t most_bytes_;
  std::map<std::string, Lease> leases_;
};

}  // namespace opmeter::agent
