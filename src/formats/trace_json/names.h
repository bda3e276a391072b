#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "core/profile/profile.h"
#include "formats/trace_json/event.h"

namespace opmeter::trace_json {

// What a string's body stands for. Where it is not valid JSON or UTF-8, its printable ASCII is
// kept.
std::string Unescape(std::string_view body);

// Finds an id by its text, and copies the text only when it is new.
template <typename Id>
class Index {
 public:
  Id Find(std::string_view text, auto make_id) {
    const auto known = ids_.find(text);
    return known != ids_.end() ? known->second : ids_.emplace(text, make_id()).first->second;
  }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  std::unordered_map<std::string, Id, Hash, std::equal_to<>> ids_;
};

// One track for each thread of each process.
class Threads {
 public:
  TrackId Of(const Event& event);
  // Takes a metadata ("M") event, which may name a thread before or after its events.
  void Describe(const Event& event);
  Table<TrackId, Track> Take() && { return std::move(tracks_); }

 private:
  Table<TrackId, Track> tracks_;
  Index<TrackId> index_;
  std::string process_;
  std::string thread_;
  std::string key_;
  TrackId last_ = kNo<TrackId>;
};

}  // namespace opmeter::trace_json
