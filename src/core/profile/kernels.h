#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/profile/profile.h"

namespace opmeter {

// The type of an operator that stands for a kernel whose launcher is unknown.
inline constexpr std::string_view kKernelType = "Kernel";

// A kernel as a reader finds it, with what the source says of its launch.
struct FoundKernel {
  Nanos start{};
  Nanos duration{};
  KernelNameId name{};
  TrackId track{};

  // Where and when the host launched it.
  TrackId launch_track = kNo<TrackId>;
  Nanos launch_time{};
  // For sources that name the operator instead. It must be an id of the arranged profile.
  OpId op = kNo<OpId>;
};

// After ArrangeTimeline, gives each kernel to the innermost span that was open at its launch, and
// to that span's run. One with no such span and no `op` becomes an operator of its own, on
// `backend`. One with no launcher goes to the last run that began before it, or else to the first.
void AttachKernels(Profile& profile, const std::vector<FoundKernel>& kernels,
                   const std::string& backend);

// Counts the kernels that became operators of their own, less those of graphs that the program
// itself replayed, which no operator is expected to launch.
void WarnOfUnlinkedKernels(Profile& profile, std::size_t replayed = 0);

}  // namespace opmeter
