#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/export/excerpt.h"

// An excerpt's timeline, in the terms that trace viewers share.
namespace opmeter {

// What the slices of one operator, kernel or run have in common.
struct SliceKind {
  std::string name;
  std::string category;
  std::vector<Setting> facts;
};

// Slices of one lane lie apart, or one within the other.
struct Lane {
  std::string name;
  bool holds_runs = false;
};

// Kinds and lanes are numbered from 0 in the order in which they were added.
struct Slice {
  Nanos start{};  // From the excerpt's earliest.
  Nanos duration{};
  std::size_t kind = 0;
  std::size_t lane = 0;
  ShapeId shape = kNo<ShapeId>;
  std::span<const std::uint64_t> launches;  // Numbers for the kernels that it launched, from 1.
  std::uint64_t launched_as = 0;            // A kernel's number, if its launcher is known.
};

// Each lane's slices begin and end in order of time, after the lane and their kinds were added.
class SliceSink {
 public:
  virtual ~SliceSink() = default;
  virtual void AddKind(const SliceKind& kind) = 0;
  virtual void AddLane(const Lane& lane) = 0;
  virtual void Begin(const Slice& slice) = 0;
  virtual void End(std::size_t /*lane*/, Nanos /*time*/) {}
};

// The calls and kernels of the runs that are used, or the events of a recording's kept runs.
std::size_t CountCalls(const Excerpt& excerpt);
// Whether some calls have no known start, and are laid end to end.
bool IsSynthetic(const Excerpt& excerpt);

// Gives the number of calls that overlapped others without nesting, and went to a spare lane.
std::size_t WalkSlices(const Excerpt& excerpt, SliceSink& sink);

}  // namespace opmeter
