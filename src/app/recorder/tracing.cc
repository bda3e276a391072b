#include "app/recorder/tracing.h"

#include <cinttypes>
#include <cstdio>

#include "app/recorder/names.h"
#include "opmeter/recorder.h"

namespace opmeter::recorder {

Sinks sinks{};

const char* NameOfType(std::uint16_t type) {
  switch (type) {
    case OPMETER_EVENT_DEFAULT:
      return "default";
    case OPMETER_EVENT_OPERATOR:
      return "operator invoke";
    case OPMETER_EVENT_DELEGATE_OPERATOR:
    case OPMETER_EVENT_DELEGATE_PROFILED_OPERATOR:
      return "delegate operator invoke";
    case OPMETER_EVENT_RUNTIME_INSTRUMENTATION:
      return "runtime instrumentation";
    default:
      return "unknown";
  }
}

void Trace(const Recording& recording, Moment moment, wire::Record record, Word id) {
  constexpr std::size_t kLongestTag = 200;
  const wire::Row& row = recording.rows[record.label.row()];
  const bool is_run = row.kind == wire::Kind::kRun;
  std::string_view tag = TextOf(recording, record.label.row());
  if (tag.empty() && !is_run) tag = "other";
  if (tag.size() > kLongestTag) {
    // A name differs from its neighbours' at its end. No character is cut in two.
    tag = After(tag, tag.size() - kLongestTag);
    while (!tag.empty() && (tag[0] & 0xc0) == 0x80) tag.remove_prefix(1);
  }
  std::array<char, kLongestTag + 48> message{};
  std::snprintf(message.data(), message.size(), "%s%.*s@%" PRIu64 "/%" PRIu64,
                !is_run       ? ""
                : tag.empty() ? "run"
                              : "run ",
                static_cast<int>(tag.size()), tag.data(), record.metadata1, record.metadata2);
  for (char* letter = message.data(); *letter != '\0'; ++letter) {
    if (static_cast<unsigned char>(*letter) < ' ' || *letter == '|' || *letter == '\x7f')
      *letter = '_';
  }
  const Interval interval{message.data(),
                          is_run ? std::uint16_t{OPMETER_EVENT_RUNTIME_INSTRUMENTATION} : row.type,
                          id, (record.label.flags() & wire::kNested) != 0};
  for (std::size_t i = 0; i < sinks.size(); ++i) {
    if ((record.label.flags() & 64 << i) == 0) continue;
    if (moment == Moment::kBegin) sinks[i]->begin(interval);
    if (moment == Moment::kEnd) sinks[i]->end(interval);
    if (moment == Moment::kFinished)
      sinks[i]->finished(interval, recording.ticker.ToNanos(record.ticks));
  }
}

}  // namespace opmeter::recorder
