#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/profile/kernels.h"
#include "core/profile/profile.h"
#include "formats/trace_json/event.h"
#include "formats/trace_json/names.h"

namespace opmeter::kineto {

// Joins the device's work to the runtime or driver calls that launched it, which share its
// correlation id and may come before or after it in the file.
class Launches {
 public:
  void AddCall(const trace_json::Event& event, trace_json::Interval time, TrackId track);
  void AddWork(const trace_json::Event& event, trace_json::Interval time, TrackId track);

  // The profile must be arranged.
  void Attach(Profile& profile) &&;

 private:
  struct Call {
    std::uint64_t correlation;
    Nanos time;
    TrackId track;
    bool replays_graph;
  };

  // Gives the positions of the kernels that a graph's replay launched.
  std::vector<std::size_t> FindLaunches();

  std::vector<Call> calls_;
  std::vector<FoundKernel> kernels_;
  std::vector<std::uint64_t> correlations_;  // One for each kernel.
  Table<KernelNameId, std::string> names_;
  trace_json::Index<KernelNameId> name_index_;
  std::string_view backend_ = "GPU";
};

}  // namespace opmeter::kineto
