#include "agent/cache.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <random>
#include <set>

#include "agent/folders.h"
#include "base/os_files.h"

namespace opmeter::agent {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPartStart = "part-";
constexpr std::string_view kLeaseMark = ".lease-";

std::string RandomDigits() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

std::uint64_t BytesIn(const fs::path& entry) {
  std::error_code error;
  if (const std::uint64_t size = fs::file_size(entry, error); !error) return size;
  std::uint64_t sum = 0;
  for (const fs::path& inner : EntriesStartingWith(entry, "")) {
    if (!fs::is_symlink(inner, error)) sum += BytesIn(inner);
  }
  return sum;
}

// The most that a number can be, if the system does not say.
std::uint64_t FreeBytesAt(const fs::path& folder) {
  std::error_code ignored;
  return fs::space(folder, ignored).available;
}

// Also removes the leases of agents that have died.
std::set<std::string> TakenEntriesIn(const fs::path& folder) {
  std::set<std::string> taken;
  for (const fs::path& path : EntriesStartingWith(folder, "")) {
    const std::string name = path.filename().string();
    const std::size_t mark = name.find(kLeaseMark);
    if (mark == std::string::npos) continue;
    if (os::IsLocked(path.string().c_str())) {
      taken.insert({name, name.substr(0, mark)});
    } else {
      os::Remove(path.string().c_str());
    }
  }
  return taken;
}

}  // namespace

fs::path CacheFolder() {
  for (const auto& [variable, below] :
       {std::pair("OPMETER_CACHE", ""), std::pair("XDG_CACHE_HOME", "opmeter"),
        std::pair("LOCALAPPDATA", "opmeter"), std::pair("HOME", ".cache/opmeter")}) {
    const char* const value = std::getenv(variable);
    if (value != nullptr && *value != '\0') return fs::absolute(fs::path(value) / below);
  }
  return {};
}

SharedCache::~SharedCache() {
  // Closing a lease unlocks it, and trimming then removes it.
  leases_.clear();
  Trim(0);
}

std::string SharedCache::NewPartName() { return std::string(kPartStart) + RandomDigits(); }

Result<fs::path> SharedCache::Take(const std::string& entry) {
  const os::FolderLock lock(folder_.string().c_str());
  if (!leases_.contains(entry)) {
    const fs::path path = folder_ / fmt::format("{}{}{}", entry, kLeaseMark, RandomDigits());
    OPMETER_ASSIGN(const int file,
                   os::CreateLocked(path.string().c_str(), 0).WithContext(path.string()));
    leases_[entry] = {path, Descriptor(file)};
  }
  std::error_code absent;
  fs::last_write_time(folder_ / entry, fs::file_time_type::clock::now(), absent);
  return folder_ / entry;
}

void SharedCache::Release(const std::string& entry) {
  auto lease = leases_.extract(entry);
  if (!lease) return;
  lease.mapped().lock = Descriptor();
  os::Remove(lease.mapped().path.string().c_str());
}

Status SharedCache::MakeRoom(std::uint64_t bytes) const {
  Trim(bytes);
  const std::uint64_t free = FreeBytesAt(folder_);
  if (free >= bytes) return {};
  return TooLarge(fmt::format(
      "the disk is full: the model needs {:.1f} MB in {}, and {:.1f} MB is "
      "free",
      static_cast<double>(bytes) / 1e6, folder_.string(), static_cast<double>(free) / 1e6));
}

void SharedCache::Trim(std::uint64_t new_bytes) const {
  const os::FolderLock lock(folder_.string().c_str());
  const std::set<std::string> taken = TakenEntriesIn(folder_);
  std::multimap<fs::file_time_type, fs::path> idle;
  std::uint64_t bytes = 0;
  std::error_code ignored;
  for (const fs::path& path : EntriesStartingWith(folder_, "")) {
    const std::string name = path.filename().string();
    if (name.starts_with('.')) continue;
    if (!taken.contains(name) && name.starts_with(kPartStart)) fs::remove_all(path, ignored);
    bytes += BytesIn(path);
    if (!taken.contains(name)) idle.emplace(fs::last_write_time(path, ignored), path);
  }
  const std::uint64_t most = std::min(most_bytes_, FreeBytesAt(folder_) / 2 + bytes / 2);
  for (const auto& [used, path] : idle) {
    if (bytes + new_bytes <= most) break;
    bytes -= std::min(BytesIn(path), bytes);
    fs::remove_all(path, ignored);
  }
}

}  // namespace opmeter::agent
