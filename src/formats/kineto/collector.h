#pragma once

#include <string_view>

#include "core/profile/profile.h"
#include "formats/kineto/launches.h"
#include "formats/trace_json/event.h"
#include "formats/trace_json/losses.h"
#include "formats/trace_json/names.h"

namespace opmeter::kineto {

// Makes a profile of Kineto's events, which may come in any order.
class Collector {
 public:
  explicit Collector(std::size_t spans) { profile_.spans.reserve(spans); }

  // False if the event is damaged.
  bool Add(const trace_json::Event& event);
  Profile Finish() &&;

 private:
  OpId OperatorOf(std::string_view name);
  ShapeId ShapeOf(std::string_view dims);

  Profile profile_;
  Launches launches_;
  trace_json::UnknownEvents unknown_;
  trace_json::Threads threads_;
  trace_json::Index<OpId> operators_;
  trace_json::Index<ShapeId> shapes_as_written_;
  trace_json::Index<ShapeId> shapes_;
};

}  // namespace opmeter::kineto
