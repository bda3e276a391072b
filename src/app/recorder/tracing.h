#pragma once

#include <array>
#include <cstdint>

#include "app/recorder/recording.h"

namespace opmeter::recorder {

struct Interval {
  const char* message;  // "tag@metadata1/metadata2", with no control character and no bar.
  std::uint16_t type;   // One of TFLite's.
  Word id;              // The same at its beginning and its end, and never 0.
  bool nested;          // See OPMETER_EVENT_NESTED.
};

// "default", "operator invoke" and so on, as TFLite's own tracers have them.
const char* NameOfType(std::uint16_t type);

// A platform's tracer. Each function is called from any thread. An interval is ended only if it was
// begun, and then even if the tracer has stopped listening.
struct Sink {
  bool (*listening)();
  void (*begin)(const Interval&);
  void (*end)(const Interval&);
  void (*finished)(const Interval&, std::uint64_t nanos);  // Known only now, and by its length.
};

// Null where there are fewer. They are set before any event, through SetSinks.
using Sinks = std::array<const Sink*, 2>;
extern Sinks sinks;

// The flags, out of kTraced, of the sinks that listen now.
inline unsigned Listeners() {
  if (sinks[0] == nullptr) [[likely]]
    return 0;
  return (sinks[0]->listening() ? 64 : 0) |
         (sinks[1] != nullptr && sinks[1]->listening() ? 128 : 0);
}

enum class Moment : std::uint8_t { kBegin, kEnd, kFinished };

// Tells the sinks that the record's flags name.
void Trace(const Recording& recording, Moment moment, wire::Record record, Word id);

}  // namespace opmeter::recorder
