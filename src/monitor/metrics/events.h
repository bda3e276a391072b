#pragma once

#include <functional>
#include <map>

#include "monitor/metrics/folder.h"
#include "monitor/metrics/metrics.h"

namespace opmeter::metrics {

using EventSink = std::function<void(Event)>;

// How far one process's sessions and errors have been told.
class EventCursor {
 public:
  // Tells what is new. It gives how many entries were overwritten before they could be read.
  std::uint64_t Advance(const Reading& reading, const EventSink& tell);

  void Fields(auto& archive) { archive(is_closed_, last_note_, notes_, sessions_); }

 private:
  std::map<wire::Word, bool> is_closed_;  // Of each session that was listed.
  wire::Word last_note_ = 0;
  wire::Word notes_ = 0;  // The header's counts.
  wire::Word sessions_ = 0;
};

// Of a process that ended without closing its recording: what it was running.
Event UnclosedExit(const Reading& reading);

}  // namespace opmeter::metrics
