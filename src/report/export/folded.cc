#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "report/export/writers.h"
#include "report/text.h"

namespace opmeter::exports {
namespace {

// The format has no escapes. A semicolon ends a frame, and flamegraph.pl takes a number after a
// space at the end of a stack for a second count.
std::string Frame(std::string_view name) {
  std::string frame = Printable(name);
  std::ranges::replace(frame, ';', ',');
  const std::size_t last = frame.find_last_not_of("0123456789.");
  if (last != std::string::npos && frame[last] == ' ') frame[last] = '_';
  if (frame.starts_with(' ')) frame[0] = '_';
  return frame.empty() ? "(unnamed)" : frame;
}

// What a path adds to the one that holds it.
std::string_view Within(std::string_view path, std::string_view holder) {
  if (!path.starts_with(holder) || !path.substr(holder.size()).starts_with('/')) return path;
  return path.size() > holder.size() + 1 ? path.substr(holder.size() + 1) : path;
}

std::string Frames(const OperatorSummary& op, const Summary& summary) {
  const Stack stack = StackOf(op, summary);
  std::string frames;
  std::string_view holder;
  for (const std::string& scope : stack.scopes) {
    frames += Frame(Within(scope, holder)) + ";";
    holder = scope;
  }
  const std::string_view name = Within(stack.name, holder);
  const bool tells_type = name.find(op.type) != std::string_view::npos;
  return frames + Frame(tells_type ? std::string(name) : fmt::format("{} ({})", name, op.type));
}

}  // namespace

void WriteFolded(std::span<const Excerpt> excerpts, Outlet& out) {
  for (const Excerpt& excerpt : excerpts) {
    const Summary& summary = excerpt.summary;
    std::map<std::string, Nanos> lines;
    for (const OperatorSummary& op : summary.operators) {
      const std::string frames = Frames(op, summary);
      lines[frames] += op.self;
      if (op.device) lines["(device);" + frames] += *op.device;
    }
    lines[std::string(kUnattributed)] += summary.unattributed.value_or(Nanos(0));
    const std::string root = excerpts.size() > 1 ? Frame(excerpt.label) + ";" : "";
    for (const auto& [frames, time] : lines) {
      if (time > Nanos(0)) out.Add(fmt::format("{}{} {}\n", root, frames, time.count()));
    }
  }
}

}  // namespace opmeter::exports
