#include "formats/trace_json/names.h"

#include <simdjson.h>

#include <algorithm>

namespace opmeter::trace_json {

std::string Unescape(std::string_view body) {
  const auto is_odd = [](unsigned char c) { return c < ' ' || c > '~'; };
  std::string text(body);
  if (body.find('\\') == std::string_view::npos && std::ranges::none_of(body, is_odd)) return text;
  simdjson::dom::parser parser;
  if (std::string_view meant; parser.parse('"' + text + '"').get(meant) == simdjson::SUCCESS)
    return std::string(meant);
  std::ranges::replace_if(text, is_odd, '?');
  return text;
}

TrackId Threads::Of(const Event& event) {
  if (last_ != kNo<TrackId> && event.thread == thread_ && event.process == process_) return last_;
  process_ = event.process;
  thread_ = event.thread;
  key_.assign(process_).append(1, '"').append(thread_);
  return last_ = index_.Find(key_, [&] { return tracks_.Add({Unescape(thread_)}); });
}

void Threads::Describe(const Event& event) {
  if (event.name != "thread_name" || event.given_name.empty()) return;
  const TrackId track = Of(event);
  tracks_[track].name = Unescape(event.given_name);
}

}  // namespace opmeter::trace_json
