#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>

#include "base/result.h"
#include "formats/onnxruntime/any_layout.h"
#include "formats/onnxruntime/event.h"
#include "formats/onnxruntime/kernel_events.h"
#include "profile/profile.h"

namespace opmeter::onnxruntime {

// Turns events, in any order, into a profile.
class Collector {
 public:
  Status Add(const Event& event);
  // An error if nothing ran.
  Result<Profile> Finish(bool lost_events) &&;

  // How many events named no operator type, and were left out.
  std::size_t incomplete() const { return incomplete_; }

 private:
  // An operator with one set of input shapes.
  struct Call {
    std::string name;
    std::string type;
    std::string provider;
    std::string node_index;
    std::string input_shapes;
    OpId op{};
    ShapeId shape{};
    Call* next = nullptr;  // The one that followed it last time, as it nearly always will again.
  };

  TrackId TrackOf(const Event& event);
  const Call& CallOf(const Event& event, std::string_view name);
  Call& LookUpCall(const Event& event, std::string_view name);
  OpId OperatorOf(const Event& event, std::string_view name);
  ShapeId ShapeOf(std::string_view json);
  void DecodeNames();

  Profile profile_;
  JsonParser json_;
  std::map<std::pair<std::int64_t, std::int64_t>, TrackId> tracks_;
  decltype(tracks_)::iterator last_track_ = tracks_.end();
  Call* last_call_ = nullptr;
  KernelEvents kernels_;
  std::unordered_map<std::string, Call> calls_;
  std::unordered_map<std::string, OpId> operators_;
  std::unordered_map<std::string, ShapeId> shapes_;
  std::vector<OpId> verbatim_names_;
  std::set<std::pair<TrackId, Nanos>> calls_without_output_;
  std::size_t events_ = 0;
  std::size_t incomplete_ = 0;
  bool saw_load_ = false;
};

}  // namespace opmeter::onnxruntime
