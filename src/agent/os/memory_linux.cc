#include <dlfcn.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <memory>

#include "agent/os/kernel_files.h"
#include "agent/os/os.h"

namespace opmeter::os {
namespace {

// The agent is built for C libraries that lack mallinfo2, whose counts do not overflow.
std::uint64_t HeapInUse() {
  constexpr std::size_t kMapped = 4;
  constexpr std::size_t kInArenas = 7;
  if (void* const wide = dlsym(RTLD_DEFAULT, "mallinfo2")) {
    const auto counts = reinterpret_cast<std::array<std::size_t, 10> (*)()>(wide)();
    return counts[kMapped] + counts[kInArenas];
  }
  void* const narrow = dlsym(RTLD_DEFAULT, "mallinfo");
  if (narrow == nullptr) return 0;
  const auto counts = reinterpret_cast<std::array<unsigned, 10> (*)()>(narrow)();
  return std::uint64_t{counts[kMapped]} + counts[kInArenas];
}

}  // namespace

Result<OwnMemory> ReadOwnMemory() {
  constexpr std::uint64_t kKiB = 1024;
  OwnMemory memory{.peak = Number("/proc/self/status", "VmHWM").value_or(0) * kKiB,
                   .heap_in_use = HeapInUse()};
  // A file's mappings are next to each other. Any file that has executable pages is code.
  std::ifstream lines("/proc/self/smaps");
  std::string file;
  std::uint64_t of_file = 0;
  bool is_code = false;
  const auto end_file = [&] {
    const bool is_file = !file.empty() && !file.starts_with(" /memfd:") &&
                         (!file.starts_with(" /dev/") || file.starts_with(" /dev/shm/"));
    (!is_file ? memory.anonymous : is_code ? memory.code : memory.mapped_data) += of_file;
  };
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("Rss:")) of_file += std::strtoull(line.c_str() + 4, nullptr, 10) * kKiB;
    const std::size_t space = line.find(' ');
    if (space == std::string::npos || space == 0 || line[space - 1] == ':') continue;
    const std::string next = line.substr(std::min(line.find(" /"), line.size()));
    if (next != file) {
      end_file();
      file = next;
      of_file = 0;
      is_code = false;
    }
    is_code |= line.compare(space + 3, 1, "x") == 0;
  }
  end_file();
  if (memory.code == 0) return Unsupported("this system has no /proc/self/smaps");
  return memory;
}

void ReturnFreeHeap() { malloc_trim(0); }
void ReturnLargeBlocksAtOnce() { mallopt(M_MMAP_THRESHOLD, 131072); }
void ForgetPeakMemory() { std::ofstream("/proc/self/clear_refs") << 5; }

void DiscardPages(std::span<char> bytes) {
  const auto page = static_cast<std::size_t>(getpagesize());
  void* start = bytes.data();
  std::size_t size = bytes.size();
  if (std::align(page, page, start, size) != nullptr)
    madvise(start, size - size % page, MADV_DONTNEED);
}

}  // namespace opmeter::os
