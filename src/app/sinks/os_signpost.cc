#include <os/log.h>
#include <os/signpost.h>

#include "app/sinks/sinks.h"
#include "opmeter/recorder.h"

// A signpost's name must be a literal, so each call is written out for each type.
#define OPMETER_SIGNPOST(call, interval, ...)                                     \
  switch ((interval).type) {                                                      \
    case OPMETER_EVENT_DEFAULT:                                                   \
      call(signpost_log, (interval).id, "default", __VA_ARGS__);                  \
      break;                                                                      \
    case OPMETER_EVENT_OPERATOR:                                                  \
      call(signpost_log, (interval).id, "operator invoke", __VA_ARGS__);          \
      break;                                                                      \
    case OPMETER_EVENT_DELEGATE_OPERATOR:                                         \
    case OPMETER_EVENT_DELEGATE_PROFILED_OPERATOR:                                \
      call(signpost_log, (interval).id, "delegate operator invoke", __VA_ARGS__); \
      break;                                                                      \
    case OPMETER_EVENT_RUNTIME_INSTRUMENTATION:                                   \
      call(signpost_log, (interval).id, "runtime instrumentation", __VA_ARGS__);  \
      break;                                                                      \
    default:                                                                      \
      call(signpost_log, (interval).id, "unknown", __VA_ARGS__);                  \
  }

#define OPMETER_IF_SIGNPOSTS \
  if (__builtin_available(macOS 10.14, iOS 12.0, tvOS 12.0, watchOS 5.0, *))

namespace opmeter::sinks {
namespace {

os_log_t signpost_log;

bool Listening() {
  OPMETER_IF_SIGNPOSTS { return os_signpost_enabled(signpost_log); }
  return false;
}

void Begin(const Interval& interval) {
  OPMETER_IF_SIGNPOSTS {
    OPMETER_SIGNPOST(os_signpost_interval_begin, interval, "%{public}s", interval.message)
  }
}

void End(const Interval& interval) {
  OPMETER_IF_SIGNPOSTS {
    OPMETER_SIGNPOST(os_signpost_interval_end, interval, "%{public}s", interval.message)
  }
}

void Finished(const Interval& interval, std::uint64_t nanos) {
  OPMETER_IF_SIGNPOSTS {
    OPMETER_SIGNPOST(os_signpost_event_emit, interval, "%{public}s took %llu ns", interval.message,
                     static_cast<unsigned long long>(nanos))
  }
}

}  // namespace

const Sink* OpenSignposts() {
  static constexpr Sink kSink{Listening, Begin, End, Finished};
  OPMETER_IF_SIGNPOSTS {
    signpost_log = os_log_create("org.opmeter", "Inference");
    return &kSink;
  }
  return nullptr;
}

}  // namespace opmeter::sinks
