#include "runtimes/onnxruntime/desk/link/regions.h"

#include <algorithm>
#include <vector>

namespace opmeter::link {
namespace {

// More than any fusion, which bounds the work on long chains of element-wise nodes.
constexpr std::size_t kMaxRegion = 48;

// The nodes outside the region that use this node's results. Shape is left out: the runtime folds
// it away before it fuses.
Region UsersOutside(const SourceGraph& source, Position position, const Region& region) {
  Region users;
  for (const std::string& output : source[position].outputs) {
    for (const Position user : source.Consumers(output)) {
      if (!region.contains(user) && source[user].type != "Shape") users.insert(user);
    }
  }
  return users;
}

bool GivesGraphOutput(const SourceGraph& source, Position position) {
  return std::ranges::any_of(source[position].outputs,
                             [&](const std::string& output) { return source.IsOutput(output); });
}

// Whether the node can be computed from the region and what is available, with the few more nodes
// that this adds to `region`, such as the product of two scales.
bool Complete(const SourceGraph& source, Position position, Region& region, const NodeTest& absorbs,
              const InputTest& available, int depth) {
  if (depth == 0 || !absorbs(position)) return false;
  const Node& node = source[position];
  for (const std::string& input : node.inputs) {
    if (source.IsConstant(input)) continue;
    const std::optional<Position> producer = source.Producer(input);
    if ((producer && region.contains(*producer)) || available(node, input)) continue;
    if (!producer || !Complete(source, *producer, region, absorbs, available, depth - 1)) {
      return false;
    }
  }
  region.insert(position);
  return true;
}

}  // namespace

std::optional<Position> CoreAbove(const SourceGraph& source, Position start, const Fusion& fusion,
                                  const NodeTest& free) {
  Region seen;
  for (Region level = {start}; !level.empty() && seen.size() < kMaxRegion;) {
    Region cores;
    Region next;
    for (const Position position : level) {
      if (!seen.insert(position).second || !free(position)) continue;
      const Node& node = source[position];
      if (fusion.MayHaveCore(node.type)) cores.insert(position);
      if (!fusion.MayAbsorbAfter(node.type)) continue;
      for (const std::string& input : node.inputs) {
        const std::optional<Position> producer = source.Producer(input);
        if (producer && !source.IsConstant(input)) next.insert(*producer);
      }
    }
    if (!cores.empty()) return cores.size() == 1 ? std::optional(*cores.begin()) : std::nullopt;
    level = std::move(next);
  }
  return std::nullopt;
}

Region CoresBelow(const SourceGraph& source, std::string_view tensor, const Fusion& fusion,
                  const NodeTest& free) {
  Region cores;
  Region seen;
  for (std::vector<std::string_view> tensors = {source.Original(tensor)}; !tensors.empty();) {
    const std::string_view current = tensors.back();
    tensors.pop_back();
    for (const Position position : source.Consumers(current)) {
      const Node& node = source[position];
      if (!seen.insert(position).second || (!free(position) && !DoesNothing(node.type))) continue;
      if (fusion.MayHaveCore(node.type)) {
        cores.insert(position);
      } else if (fusion.MayAbsorbBefore(node.type) && seen.size() < kMaxRegion) {
        tensors.insert(tensors.end(), node.outputs.begin(), node.outputs.end());
      }
    }
  }
  return cores;
}

Position GrowDown(const SourceGraph& source, Position from, Region& region, const NodeTest& absorbs,
                  const InputTest& available) {
  constexpr int kSideDepth = 4;
  Position last = from;
  Region grown = region;
  while (grown.size() < kMaxRegion) {
    Region users;
    Region exits;
    for (auto position = grown.find(from); position != grown.end(); ++position) {
      Region own = UsersOutside(source, *position, grown);
      if (!own.empty() || GivesGraphOutput(source, *position)) exits.insert(*position);
      users.merge(own);
    }
    if (exits.size() == 1) {
      region = grown;
      last = *exits.begin();
    }
    if (users.empty() || !Complete(source, *users.begin(), grown, absorbs, available, kSideDepth)) {
      break;
    }
  }
  return last;
}

void GrowUp(const SourceGraph& source, Region& region, const NodeTest& absorbs) {
  // Consumers are visited before producers, so those that will join have joined.
  for (Region pending = region; !pending.empty() && region.size() < kMaxRegion;) {
    const Position position = pending.extract(std::prev(pending.end())).value();
    if (!region.contains(position)) {
      if (!absorbs(position) || GivesGraphOutput(source, position) ||
          !UsersOutside(source, position, region).empty()) {
        continue;
      }
      region.insert(position);
    }
    for (const std::string& input : source[position].inputs) {
      const std::optional<Position> producer = source.Producer(input);
      if (producer && !source.IsConstant(input)) pending.insert(*producer);
    }
  }
}

}  // namespace opmeter::link
