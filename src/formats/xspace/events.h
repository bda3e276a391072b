#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "base/clock.h"
#include "formats/xspace/xspace.pb.h"

namespace opmeter::xspace {

// An event with its ids looked up. Its views last as long as the plane.
struct Event {
  std::string_view name;
  Nanos start{};
  Nanos duration{};
  bool is_step = false;
  std::optional<std::uint64_t> correlation;  // Shared by a kernel and the call that launched it.
  std::optional<std::uint64_t> opens;        // Shared with the event that carries its work on.
  std::optional<std::uint64_t> continues;
  std::string_view tf_op;
  std::string_view hlo_op;
  std::string_view hlo_module;
  std::string_view source_op;  // What an instruction was compiled from, such as "jit(f)/a/sin".
  std::uint64_t program = 0;   // Tells apart the compilations of one function.
};

class EventDecoder {
 public:
  explicit EventDecoder(const stored::Plane& plane);

  // Nothing if it has no name, or no possible time.
  std::optional<Event> Decode(const stored::Line& line, const stored::Event& record) const;

  // Of a GPU's plane, or else empty.
  std::string_view device_name() const { return device_name_; }

 private:
  std::string_view StatName(std::int64_t id) const;
  std::string_view TextOf(const stored::Stat& stat) const;
  void Apply(const stored::Stat& stat, Event& event) const;

  std::map<std::int64_t, std::string_view> stat_names_;
  std::map<std::int64_t, Event> shared_;
  std::string_view device_name_;
};

}  // namespace opmeter::xspace
