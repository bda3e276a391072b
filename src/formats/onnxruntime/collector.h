#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>

#include "core/profile/profile.h"
#include "formats/onnxruntime/event.h"
#include "formats/onnxruntime/json_text.h"
#include "formats/onnxruntime/kernel_events.h"
#include "formats/trace_json/losses.h"

namespace opmeter::onnxruntime {

// Turns events, in any order, into a profile.
class Collector {
 public:
  explicit Collector(std::size_t spans) { profile_.spans.reserve(spans); }

  // False if the event is damaged.
  bool Add(const Event& event);
  bool empty() const { return profile_.spans.empty() && profile_.runs.empty(); }
  // It must not be empty.
  Profile Finish(bool lost_events) &&;

 private:
  // An operator with one set of shapes. Until the end, a span has its number for a shape.
  struct Call {
    std::string name;
    std::string type;
    std::string provider;
    std::string node_index;
    std::string input_shapes;
    std::string output_shapes;
    OpId op{};
    ShapeId number{};
    Call* next = nullptr;  // The call that followed it last time, as it nearly always will again.
  };

  TrackId TrackOf(const Event& event);
  const Call& CallOf(const Event& event, std::string_view name);
  Call& LookUpCall(const Event& event, std::string_view name);
  OpId OperatorOf(const Event& event, std::string_view name);
  ShapeId ShapeOf(const std::vector<Operand>& inputs);
  Operands OperandsOf(const Call& call);
  void AddOperands();
  void DecodeNames();

  Profile profile_;
  JsonParser json_;
  std::map<std::pair<std::string, std::string>, TrackId> tracks_;
  decltype(tracks_)::iterator last_track_ = tracks_.end();
  Call* last_call_ = nullptr;
  KernelEvents kernels_;
  trace_json::UnknownEvents unknown_;
  std::unordered_map<std::string, Call> calls_;
  Table<ShapeId, const Call*> numbered_calls_;
  std::unordered_map<std::string, OpId> operators_;
  std::unordered_map<std::string, ShapeId> shapes_;
  std::set<std::pair<TrackId, Nanos>> calls_without_output_;
  std::size_t events_ = 0;
  bool saw_load_ = false;
};

}  // namespace opmeter::onnxruntime
