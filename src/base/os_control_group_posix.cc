#include <cstdlib>

#include "base/os_control_group.h"
#include "base/os_files.h"

namespace opmeter::os {
namespace {

// The folder of this process's group for one controller, and how much of that path is the
// hierarchy's.
struct GroupPlace {
  TextBuffer folder;
  std::size_t hierarchy = 0;
};

GroupPlace PlaceOf(std::string_view root, std::string_view controller) {
  const auto place_at = [&](std::string_view hierarchy, std::string_view group) {
    GroupPlace place{TextBuffer(root)};
    place.hierarchy = place.folder.Append("/sys/fs/cgroup/").Append(hierarchy).view().size();
    place.folder.Append(group);
    return place;
  };
  GroupPlace unified = place_at("", "");
  const TextBuffer groups = ReadStart(TextBuffer(root).Append("/proc/self/cgroup").c_str());
  // A line is "number:controller,controller:/group", and version 2's names no controller.
  for (std::string_view rest = groups.view(); !rest.empty();) {
    std::string_view line = FirstOf(rest, rest.find('\n'));
    rest = After(rest, line.size() + 1);
    line = After(line, line.find(':') + 1);
    const std::string_view group = After(line, line.find(':') + 1);
    std::string_view names = FirstOf(line, line.find(':'));
    if (names.empty()) unified = place_at("", group);
    while (!names.empty()) {
      const std::string_view name = FirstOf(names, names.find(','));
      if (name == controller) return place_at(controller, group);
      names = After(names, name.size() + 1);
    }
  }
  return unified;
}

// Calls `visit` with a reader of each group's files, from the process's own group up. A container
// may see its own group as the root.
void ForEachGroup(std::string_view root, std::string_view controller, auto visit) {
  const GroupPlace place = PlaceOf(root, controller);
  for (std::string_view folder = place.folder.view();;
       folder = FirstOf(folder, folder.rfind('/'))) {
    visit(
        [&](std::string_view file) { return ReadStart(TextBuffer(folder).Append(file).c_str()); });
    if (folder.size() <= place.hierarchy) return;
  }
}

// From a file of "name count" lines. `name` starts with a line break and ends with a space.
std::int64_t CounterIn(const TextBuffer& file, std::string_view name) {
  TextBuffer lines("\n");
  const std::size_t at = lines.Append(file.view()).view().find(name);
  return at == std::string_view::npos ? 0
                                      : std::strtoll(lines.c_str() + at + name.size(), nullptr, 10);
}

}  // namespace

ControlGroup ReadControlGroup(std::string_view root) {
  ControlGroup limits;
  // Of each pair of names below, the first is version 2's.
  ForEachGroup(root, "cpu", [&](auto read) {
    TextBuffer limit = read("/cpu.max");
    limit.Append(read("/cpu.cfs_quota_us").view()).Append(read("/cpu.cfs_period_us").view());
    char* end = nullptr;
    const auto quota = static_cast<double>(std::strtoll(limit.c_str(), &end, 10));
    const auto period = static_cast<double>(std::strtoll(end, nullptr, 10));
    if (quota <= 0 || period <= 0 || (limits.core_quota > 0 && quota / period >= limits.core_quota))
      return;
    limits.core_quota = quota / period;
    const TextBuffer counters = read("/cpu.stat");
    limits.throttled_ns =
        CounterIn(counters, "\nthrottled_usec ") * 1000 + CounterIn(counters, "\nthrottled_time ");
  });
  ForEachGroup(root, "memory", [&](auto read) {
    TextBuffer text = read("/memory.max");
    const std::uint64_t limit =
        std::strtoull(text.Append(read("/memory.limit_in_bytes").view()).c_str(), nullptr, 10);
    if (limit == 0) return;
    const TextBuffer counters = read("/memory.stat");
    const std::uint64_t used = CounterIn(counters, "\nanon ") + CounterIn(counters, "\ntotal_rss ");
    limits.memory_room = std::min(limits.memory_room, limit - std::min(limit, used));
  });
  return limits;
}

std::uint64_t AvailableMemory() {
  constexpr std::string_view kKey = "MemAvailable:";
  const std::uint64_t room = ReadControlGroup().memory_room;
  const TextBuffer lines = ReadStart("/proc/meminfo");
  const std::size_t at = lines.view().find(kKey);
  if (at == std::string_view::npos) return room;
  return std::min<std::uint64_t>(
      std::strtoull(lines.c_str() + at + kKey.size(), nullptr, 10) * 1024, room);
}

}  // namespace opmeter::os
