#include "measure/target/worker.h"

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
Worker::~Worker() {  // NOLINT(bugprone-exception-escape): no reply is a variant with no value.
  if (options_.target != nullptr) std::ignore = options_.target->Ask(agent::StopWorker{id_});
}

void Worker::Pause() const { std::ignore = options_.target->Ask(agent::PauseWorker{id_}); }

Status Worker::SetInputs(const std::vector<Tensor>& inputs) {
  Script script;
  script.SetInputs(*this, inputs);
  return std::move(script).Run();
}

Nanos Worker::time_to_wake() const {
  return std::chrono::milliseconds(options_.target->is_local() ? 0 : 50);
}

Status Worker::Hear(const agent::Reply& message) {
  if (const auto* const printed = std::get_if<agent::Printed>(&message)) {
    TakeInLog(printed->text);
    return {};
  }
  const std::string last_line = std::exchange(last_line_, {});
  const std::vector<std::string> errors = std::exchange(errors_, {});
  const auto* const failure = std::get_if<agent::Failure>(&message);
  if (failure == nullptr) return {};
  alive_ = !failure->ended_worker;
  std::string text = Masked(failure->message);
  const std::string last_words = unfinished_line_.empty() ? last_line : Masked(unfinished_line_);
  if (!alive_ && failure->code == Code::kCrashed && !last_words.empty())
    text += fmt::format(", after printing: {:.300}", last_words);
  if (alive_ && failure->origin == Origin::kRuntime && !errors.empty())
    text += fmt::format(": {}", fmt::join(errors, "; "));
  return {failure->code, failure->origin, text};
}

void Worker::TakeInLog(std::string_view text) {
  constexpr std::size_t kLongestLine = 4096;
  for (const char c : text) {
    // On Windows, lines end in both characters, and some runtimes print UTF-16.
    if (c == '\r' || c == '\0') continue;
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
