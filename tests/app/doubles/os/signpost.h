// Like Apple's macros, these take only literals for the name and the format.
#pragma once

#include <os/log.h>

#include <sstream>

#include "calls.h"

namespace doubles {

void Signpost(os_log_t /*log*/, const char* what, std::uint64_t id, const char* name,
              const char* format, auto... values) {
  std::ostringstream call;
  call << what << ' ' << id << ' ' << name << ": " << format;
  ((call << ' ' << values), ...);
  TheSystem().calls.push_back(call.str());
}

}  // namespace doubles

#define os_signpost_enabled(log) ((log) != nullptr && doubles::TheSystem().is_tracing)
#define os_signpost_interval_begin(log, id, name, format, ...) \
  doubles::Signpost(log, "begin", id, "" name, "" format, __VA_ARGS__)
#define os_signpost_interval_end(log, id, name, format, ...) \
  doubles::Signpost(log, "end", id, "" name, "" format, __VA_ARGS__)
#define os_signpost_event_emit(log, id, name, format, ...) \
  doubles::Signpost(log, "event", id, "" name, "" format, __VA_ARGS__)
