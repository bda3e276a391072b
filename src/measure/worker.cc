#include "measure/worker.h"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include "base/privacy.h"

namespace opmeter {

Result<Worker> Worker::Start(WorkerOptions options) {
  OPMETER_ASSIGN(const agent::WorkerId id,
                 options.target->Ask(agent::StartWorker{options.timeout, options.library_folders}));
  return Worker(std::move(options), id);
}

// If the agent has gone, so has the worker.
Worker::~Worker() {
  if (options_.target != nullptr) std::ignore = options_.target->Ask(agent::StopWorker{id_});
}

void Worker::Pause() const { std::ignore = options_.target->Ask(agent::PauseWorker{id_}); }

Result<agent::Counters> Worker::ReadCounters() const {
  return options_.target->Ask(agent::ReadCounters{id_});
}

Result<agent::Reply> Worker::Exchange(agent::WorkerRequest request) {
  OPMETER_CHECK(alive_);
  last_line_.clear();
  errors_.clear();
  Result<agent::Reply> reply = options_.target->Exchange(
      agent::AskWorker{id_, std::move(request)},
      {options_.on_wait, [this](std::string_view text) { TakeInLog(text); }});
  alive_ = reply.ok();
  auto* const failure = reply.ok() ? std::get_if<agent::Failure>(&*reply) : nullptr;
  if (failure == nullptr) return reply;
  alive_ = !failure->ended_worker;
  failure->message = Masked(failure->message);
  const std::string last_words = unfinished_line_.empty() ? last_line_ : Masked(unfinished_line_);
  if (!alive_ && failure->code == Code::kCrashed && !last_words.empty())
    failure->message += fmt::format(", after printing: {:.300}", last_words);
  if (alive_ && failure->origin == Origin::kRuntime && !errors_.empty())
    failure->message += fmt::format(": {}", fmt::join(errors_, "; "));
  return reply;
}

void Worker::TakeInLog(std::string_view text) {
  constexpr std::size_t kLongestLine = 4096;
  for (const char c : text) {
    if (c != '\n') {
      if (unfinished_line_.size() < kLongestLine) unfinished_line_ += c;
    } else if (!unfinished_line_.empty()) {
      last_line_ = Masked(std::exchange(unfinished_line_, {}));
      if (options_.on_log) options_.on_log(last_line_);
      NoteError(last_line_);
    }
  }
}

// Some runtimes' calls give only a number, and the runtime prints the reason.
void Worker::NoteError(std::string_view line) {
  constexpr std::string_view kMark = "ERROR: ";
  constexpr std::size_t kMost = 3;
  // Lines that start with a source file only say that an error was passed up.
  if (!line.starts_with(kMark) || line.ends_with(']') || errors_.size() == kMost) return;
  line.remove_prefix(kMark.size());
  if (line.starts_with('['))
    line.remove_prefix(line.find("] ") == line.npos ? 0 : line.find("] ") + 2);
  errors_.emplace_back(line.substr(0, line.find_last_not_of(". ") + 1));
}

std::string Worker::Masked(std::string text) const {
  // A value such as "1" is no secret, and is in most messages.
  constexpr std::size_t kShortest = 4;
  for (const std::string& secret : options_.secrets) {
    if (secret.size() >= kShortest) boost::replace_all(text, secret, kMasked);
  }
  return text;
}

}  // namespace opmeter
