#include "formats/xspace/events.h"

#include "core/profile/profile.h"

namespace opmeter::xspace {
namespace {

constexpr std::int64_t kPicosPerNano = 1000;

// Any number of events can share one text, so the work for each must have a bound.
std::string_view Bounded(std::string_view text) {
  constexpr std::size_t kLongest = 4096;
  return text.substr(0, kLongest);
}

}  // namespace

EventDecoder::EventDecoder(const stored::Plane& plane) {
  for (const stored::MetadataEntry& entry : plane.stat_metadata()) {
    stat_names_[entry.key()] = Bounded(entry.value().name());
  }
  for (const stored::MetadataEntry& entry : plane.event_metadata()) {
    Event& event = shared_[entry.key()];
    event.name = Bounded(entry.value().name());
    for (const stored::Stat& stat : entry.value().stats()) Apply(stat, event);
  }
  for (const stored::Stat& stat : plane.stats()) {
    if (StatName(stat.metadata_id()) == "gpu_device_name") device_name_ = TextOf(stat);
  }
}

std::optional<Event> EventDecoder::Decode(const stored::Line& line,
                                          const stored::Event& record) const {
  const auto shared = shared_.find(record.metadata_id());
  const Nanos origin(line.timestamp_ns());
  // An event with num_occurrences is an aggregate, and has no start time.
  if (shared == shared_.end() || record.has_num_occurrences() || record.duration_ps() < 0 ||
      origin < -kMaxTimestamp || origin > kMaxTimestamp) {
    return std::nullopt;
  }
  Event event = shared->second;
  event.start = origin + Nanos(record.offset_ps() / kPicosPerNano);
  event.duration = Nanos(record.duration_ps() / kPicosPerNano);
  if (event.start < Nanos(0) || event.start > kMaxTimestamp || event.duration > kMaxDuration) {
    return std::nullopt;
  }
  for (const stored::Stat& stat : record.stats()) Apply(stat, event);
  return event;
}

std::string_view EventDecoder::StatName(std::int64_t id) const {
  const auto found = stat_names_.find(id);
  return found == stat_names_.end() ? std::string_view() : found->second;
}

std::string_view EventDecoder::TextOf(const stored::Stat& stat) const {
  return stat.has_ref_value() ? StatName(static_cast<std::int64_t>(stat.ref_value()))
                              : Bounded(stat.str_value());
}

void EventDecoder::Apply(const stored::Stat& stat, Event& event) const {
  const std::string_view name = StatName(stat.metadata_id());
  const std::uint64_t number =
      stat.has_int64_value() ? static_cast<std::uint64_t>(stat.int64_value()) : stat.uint64_value();
  if (name == "step_num") {
    event.is_step = true;
  } else if (name == "correlation_id") {
    event.correlation = number;
  } else if (name == "_p") {
    event.opens = number;
  } else if (name == "_c") {
    event.continues = number;
  } else if (name == "tf_op" || name == "level 0") {
    event.tf_op = TextOf(stat);
  } else if (name == "hlo_op") {
    event.hlo_op = TextOf(stat);
  } else if (name == "hlo_module") {
    event.hlo_module = TextOf(stat);
  } else if (name == "name") {
    event.source_op = TextOf(stat);
  } else if (name == "program_id") {
    event.program = number;
  }
}

}  // namespace opmeter::xspace
