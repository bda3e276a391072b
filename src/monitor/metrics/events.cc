#include "monitor/metrics/events.h"

#include <fmt/format.h>

#include <ranges>

#include "base/privacy.h"
#include "formats/opr/reader.h"
#include "formats/opr/view.h"
#include "monitor/metrics/facts.h"

namespace opmeter::metrics {
namespace {

using json_document::Text;
using enum Event::Severity;

constexpr std::size_t kLongestBody = 2048;

std::int64_t Number(wire::Word word) { return static_cast<std::int64_t>(word & INT64_MAX); }

void AddText(Event& event, const char* key, std::string_view text) {
  if (!text.empty()) event.attributes.emplace_back(key, Clean(text, wire::kLongestName));
}

// `serial` tells it from the process's other events of that name, so that a collector can drop one
// that it has had before.
Event Begin(const Reading& reading, const char* name, Event::Severity severity, wire::Word serial) {
  const ProcessFacts process = FactsOf(reading.view);
  Event event{.name = name, .severity = severity, .observed_unix_ns = UnixNow()};
  AddText(event, "log.record.uid", fmt::format("{}/{}/{}", process.id, name, serial));
  AddText(event, "host.name", process.host);
  AddText(event, "process.executable.name", process.program);
  event.attributes.emplace_back("process.pid", process.pid);
  return event;
}

ModelFacts AddSession(const Reading& reading, const wire::Session& session, Event& event) {
  ModelFacts model = FactsOf(reading.totals, session.model);
  event.attributes.emplace_back("opmeter.session.id", Number(session.id));
  AddText(event, "model", model.name);
  AddText(event, "model.hash", model.hash);
  return model;
}

Event Created(const Reading& reading, const wire::Session& session) {
  Event event = Begin(reading, "opmeter.session.created", kInfo, session.id);
  const ModelFacts model = AddSession(reading, session, event);
  event.body = "Created a session of " + model.name;
  event.unix_ns = std::max<std::int64_t>(session.created_unix_ns, 0);
  AddText(event, "model.path", model.path);
  AddText(event, "runtime", model.runtime);
  AddText(event, "runtime.version", model.runtime_version);
  AddText(event, "providers", model.providers);
  if (session.load_ns > 0)
    event.attributes.emplace_back("opmeter.load.duration",
                                  static_cast<double>(session.load_ns) / 1e9);
  return event;
}

Event Closed(const Reading& reading, const wire::Session& session) {
  Event event = Begin(reading, "opmeter.session.closed", kInfo, session.id);
  event.body = "Closed a session of " + AddSession(reading, session, event).name;
  event.attributes.emplace_back("opmeter.session.runs", Number(session.runs));
  return event;
}

void TellError(const Reading& reading, wire::Word ticket, const EventSink& tell) {
  simdjson::dom::parser parser;
  const auto note = opr::ParseFacts(parser, reading.view.notes.at(ticket));
  if (!note || Text((*note)["event"]) != "error") return;
  const auto number = [&](const char* key) {
    std::int64_t value = 0;
    return (*note)[key].get(value) == simdjson::SUCCESS ? std::max<std::int64_t>(value, 0) : 0;
  };
  Event event = Begin(reading, "opmeter.error", kError, ticket);
  event.body = Text((*note)["message"]);
  // Version 1 stored a runtime's message whole.
  constexpr std::int64_t kOfRuntime = 16;
  if (reading.view.header.version < 2 && number("code") == kOfRuntime)
    event.body = Clean(WithoutValues(event.body).view(), kLongestBody);
  event.unix_ns = number("unix_ns");
  const auto session = std::ranges::find(
      reading.view.sessions, static_cast<wire::Word>(number("session")), &wire::Session::id);
  if (session != reading.view.sessions.end()) AddSession(reading, *session, event);
  AddText(event, "error.type", Text((*note)["type"]));
  AddText(event, "code.file.path", Text((*note)["file"]));
  AddText(event, "code.function.name", Text((*note)["function"]));
  if (number("line") > 0) event.attributes.emplace_back("code.line.number", number("line"));
  tell(std::move(event));
}

std::uint64_t Overrun(wire::Word& before, wire::Word now, wire::Word places) {
  const wire::Word added = now - std::min(now, before);
  before = std::max(before, now);
  return added - std::min(added, places);
}

}  // namespace

std::uint64_t EventCursor::Advance(const Reading& reading, const EventSink& tell) {
  const wire::Preamble& header = reading.view.header;
  // An earlier copy of the file has nothing new.
  if (header.sessions < sessions_) return 0;
  auto loaded = reading.view.sessions | std::views::filter([](const wire::Session& one) {
                  return (one.flags & wire::Session::kLoadFailed) == 0;
                });
  for (const wire::Session& session : loaded) {
    if (is_closed_.try_emplace(session.id, false).second) tell(Created(reading, session));
  }
  for (auto note = reading.view.notes.upper_bound(last_note_); note != reading.view.notes.end();
       ++note)
    TellError(reading, last_note_ = note->first, tell);
  std::map<wire::Word, bool> listed;
  for (const wire::Session& session : loaded) {
    if (session.closed != 0 && !is_closed_[session.id]) tell(Closed(reading, session));
    listed[session.id] = session.closed != 0 || is_closed_[session.id];
  }
  is_closed_ = std::move(listed);
  return Overrun(notes_, header.notes, reading.view.note_places) +
         Overrun(sessions_, header.sessions, reading.view.session_places);
}

Event UnclosedExit(const Reading& reading) {
  Event event = Begin(reading, "opmeter.process.unclosed", kError, 0);
  event.body = "The process ended without closing its recording";
  std::string whole(reading.view.header.size, '\0');
  if (!reading.bytes.read(0, std::as_writable_bytes(std::span(whole))).ok()) return event;
  const Result<std::vector<Profile>> profiles = opr::ReadBytes(std::move(whole));
  if (!profiles.ok()) return event;
  const RecordedProcess& process = *profiles->front().recorded->process;
  event.unix_ns = process.latest_unix_ns;
  std::vector<std::string> running;
  for (const auto& [open, after] : process.running) {
    running.push_back(open.kind == "run" ? fmt::format("a run of {}{}{}", open.model,
                                                       after.empty() ? "" : " after ", after)
                                         : open.name);
  }
  if (!running.empty()) event.body += fmt::format(", during {}", fmt::join(running, "; "));
  event.body = Clean(event.body, kLongestBody);
  return event;
}

}  // namespace opmeter::metrics
