#include "telemetry/recorded.h"

#include <algorithm>

#include "base/atomic.h"
#include "recorder/lifetime.h"
#include "recorder/names.h"
#include "telemetry/lines.h"
#include "telemetry/providers.h"

namespace opmeter::telemetry {
namespace {

using recorder::Recording;
using wire::Word;

void Count(Recording& recording, wire::Kind kind, const char* name, std::uint8_t model) {
  atomic::Add(recording.rows[recorder::RowOf(recording, {kind, name, model})].totals[0].calls, 1);
}

// Its texts are cut shorter until it fits.
void AddNote(Recording& recording, const char* event, std::uint32_t session_id,
             const auto& content) {
  constexpr Word kBeingWritten = UINT64_MAX;
  const Word ticket = atomic::Add(recording.header->notes, 1) + 1;
  wire::Note& note = recording.notes[ticket % recording.notes.size()];
  TextBuffer line;
  for (std::size_t longest = 768; longest >= 64; longest -= 128) {
    JsonWriter json(longest);
    WriteStart(event, session_id, json);
    Write(content, json);
    line = json.Finish();
    if (line.view().size() < note.json.size() || longest == 128) break;
  }
  if (line.view().size() >= note.json.size() ||
      atomic::Swap(note.ticket_again, kBeingWritten) == kBeingWritten)
    return;
  *std::copy(line.view().begin(), line.view().end(), note.json.begin()) = '\0';
  atomic::Release(note.ticket, ticket);
  atomic::Release(note.ticket_again, ticket);
}

void AddLanguage(void* recording, const char* name) {
  Count(*static_cast<Recording*>(recording), wire::Kind::kFrontEnd, name, wire::kNoModel);
}

}  // namespace

void RecordLanguage(const char* name) {
  if (Recording* const recording = recorder::Current()) AddLanguage(recording, name);
}

void RecordLanguagesIn(Recording& recording) { ForEachLanguage(&recording, AddLanguage); }

void RecordDevice(std::uint32_t session_id, const opmeter_device& device) {
  if (Recording* const recording = recorder::Current())
    AddNote(*recording, "device", session_id, device);
}

void RecordError(std::uint32_t session_id, const opmeter_error& error) {
  Recording* const recording = recorder::Current();
  if (recording == nullptr) return;
  Word model = wire::kNoModel;
  for (const wire::Session& session : recording->sessions) {
    if (session_id != 0 && atomic::Acquire(session.id) == session_id)
      model = atomic::Load(session.model);
  }
  Count(*recording, wire::Kind::kError, error.type, static_cast<std::uint8_t>(model));
  AddNote(*recording, "error", session_id, error);
}

std::size_t RecordSession(Recording& recording, const wire::Session& session) {
  // One that is still open gives way only if all are.
  const std::size_t count = recording.sessions.size();
  const Word first = atomic::Add(recording.header->sessions, 1);
  std::size_t place = first % count;
  for (std::size_t i = 0; i < count; ++i) {
    wire::Session& old = recording.sessions[(first + i) % count];
    if (!atomic::Replace(old.id, 0, UINT64_MAX) && !atomic::Replace(old.closed, 1, 0)) continue;
    place = (first + i) % count;
    break;
  }
  wire::Session& row = recording.sessions[place];
  atomic::Swap(row.id, UINT64_MAX);
  atomic::Store(row.model, session.model);
  atomic::Store(row.created_unix_ns, session.created_unix_ns);
  atomic::Store(row.load_ns, session.load_ns);
  atomic::Store(row.flags, session.flags);
  for (Word* word : {&row.runs, &row.nanos, &row.closed}) atomic::Store(*word, 0);
  atomic::Release(row.id, session.id);
  return place;
}

}  // namespace opmeter::telemetry
