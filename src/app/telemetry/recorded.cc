#include "app/telemetry/recorded.h"

#include <algorithm>

#include "app/recorder/lifetime.h"
#include "app/recorder/names.h"
#include "app/telemetry/lines.h"
#include "app/telemetry/providers.h"
#include "base/atomic.h"

namespace opmeter::telemetry {
namespace {

using recorder::Recording;
using wire::Word;

void Count(Recording& recording, wire::Kind kind, const char* name, std::uint16_t model) {
  atomic::Add(recording.rows[recorder::RowOf(recording, {kind, name, model})].totals[0].calls, 1);
}

// Its texts are cut shorter until it fits.
void AddNote(Recording& recording, const char* event, std::uint32_t session_id,
             const auto& content) {
  constexpr Word kBeingWritten = UINT64_MAX;
  const Word ticket = atomic::Add(recording.header->preamble.notes, 1) + 1;
  const Word place = (ticket - 1) % recording.most_notes;
  wire::Note& note =
      recording
          .notes[recording.notes.Reach(place + 1) ? place : place % recording.notes.capacity()];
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

// Past the usual number of sessions, a closed one gives way. If all are open the table grows, and
// only at its limit does an open one give way.
Word PlaceForSession(Recording& recording) {
  const Word turn = atomic::Add(recording.header->preamble.sessions, 1);
  const Word count = recording.sessions.size();
  for (Word i = 0; i < count && count >= recording.usual_sessions; ++i) {
    const Word place = (turn + i) % count;
    if (atomic::Replace(recording.sessions[place].closed, 1, 0)) return place;
  }
  const Word added = recording.sessions.Take(1);
  return added != recorder::kNoRoom ? added : turn % recording.sessions.capacity();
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
  for (Word i = 0; i < recording->sessions.size(); ++i) {
    const wire::Session& session = recording->sessions[i];
    if (session_id != 0 && atomic::Acquire(session.id) == session_id)
      model = atomic::Load(session.model);
  }
  Count(*recording, wire::Kind::kError, error.type, static_cast<std::uint16_t>(model));
  AddNote(*recording, "error", session_id, error);
}

std::size_t RecordSession(Recording& recording, const wire::Session& session) {
  const Word place = PlaceForSession(recording);
  wire::Session& row = recording.sessions[place];
  atomic::Swap(row.id, UINT64_MAX);
  atomic::Store(row.model, session.model);
  atomic::Store(row.created_unix_ns, session.created_unix_ns);
  atomic::Store(row.load_ns, session.load_ns);
  atomic::Store(row.flags, session.flags);
  atomic::Store(row.load_kibibytes, session.load_kibibytes);
  for (Word* word : {&row.runs, &row.nanos, &row.closed}) atomic::Store(*word, 0);
  atomic::Release(row.id, session.id);
  return place;
}

}  // namespace opmeter::telemetry
