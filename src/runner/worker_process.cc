#include "runner/worker_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "base/privacy.h"
#include "runner/installation.h"
#include "runner/machine.h"

namespace opmeter {
namespace {

constexpr std::chrono::milliseconds kTick(100);
constexpr std::size_t kLongestLine = 4096;

// The user's own folders come first.
std::vector<std::string> LibraryPathFor(std::vector<std::string> folders) {
  if (folders.empty()) return {};
  if (const char* own = std::getenv("LD_LIBRARY_PATH"); own != nullptr && *own != '\0')
    folders.insert(folders.begin(), own);
  return {fmt::format("LD_LIBRARY_PATH={}", fmt::join(folders, ":"))};
}

}  // namespace

Worker::Worker(WorkerOptions options, Descriptor socket, Descriptor log, Subprocess process)
    : options_(std::move(options)),
      socket_(std::move(socket)),
      log_(std::move(log)),
      process_(std::move(process)),
      // The margin is for what it can take between two looks.
      memory_limit_(AvailableMemory() / 10 * 9) {}

Result<Worker> Worker::Start(WorkerOptions options) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return SystemError(errno, "cannot start a worker");
  }
  Descriptor socket(ends[0]);
  const Descriptor their_socket(ends[1]);
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError(errno, "cannot start a worker");
  Descriptor log(ends[0]);
  const Descriptor their_log(ends[1]);
  fcntl(log.get(), F_SETFL, O_NONBLOCK);
  OPMETER_ASSIGN(Subprocess process, Subprocess::Start({WorkerProgram()},
                                                       {{STDOUT_FILENO, their_log.get()},
                                                        {STDERR_FILENO, their_log.get()},
                                                        {worker::kSocket, their_socket.get()}},
                                                       LibraryPathFor(options.library_folders)));
  return Worker(std::move(options), std::move(socket), std::move(log), std::move(process));
}

Result<worker::Reply> Worker::Exchange(const worker::Request& request) {
  OPMETER_CHECK(alive_);
  if (std::exchange(paused_, false)) kill(pid(), SIGCONT);
  last_line_.clear();
  errors_.clear();
  if (!worker::Send(socket_.get(), request).ok()) return ExplainDeath();
  Result<worker::Reply> reply = worker::Reply(worker::StillRunning());
  while (std::holds_alternative<worker::StillRunning>(*reply)) {
    OPMETER_TRY(AwaitReply());
    reply = worker::ReceiveReply(socket_.get());
    if (!reply.ok()) return ExplainDeath();
  }
  if (const auto* failure = std::get_if<worker::Failure>(&*reply)) {
    if (failure->origin != Origin::kRuntime || errors_.empty())
      return Status(failure->code, failure->origin, Masked(failure->message));
    return Status(failure->code, failure->origin,
                  fmt::format("{}: {}", Masked(failure->message), fmt::join(errors_, "; ")));
  }
  return reply;
}

void Worker::Pause() {
  if (alive_) paused_ = kill(pid(), SIGSTOP) == 0;
}

Status Worker::AwaitReply() {
  for (Nanos waited{}; waited < options_.timeout + worker::StillRunning::kPeriod;) {
    std::array<pollfd, 2> watched = {{{socket_.get(), POLLIN}, {log_.get(), POLLIN}}};
    const Nanos before = Now();
    poll(watched.data(), watched.size(), kTick.count());
    DrainLog();
    if (watched[0].revents != 0) return {};
    // Time spent suspended by Ctrl-Z is not the runtime's.
    waited += std::min<Nanos>(Now() - before, 2 * kTick);
    if (MemoryOf(pid()).anonymous > memory_limit_) {
      Stop();
      return TooLarge(fmt::format("it needs more memory than the {:.1f} GB that is free",
                                  static_cast<double>(memory_limit_) / 1e9));
    }
    if (options_.on_wait) options_.on_wait();
  }
  Stop();
  return {Code::kTimedOut, Origin::kRuntime,
          fmt::format(
              "the runtime gave no answer in {:g} s; if the model is that slow, raise --timeout",
              std::chrono::duration<double>(options_.timeout).count())};
}

void Worker::DrainLog() {
  // No more than a pipe holds, so that a runtime which prints for ever still times out.
  std::array<char, 65536> block;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const ssize_t size = read(log_.get(), block.data(), block.size());
  for (const char c : std::string_view(block.data(), std::max<ssize_t>(size, 0))) {
    if (c != '\n') {
      if (unfinished_line_.size() < kLongestLine) unfinished_line_ += c;
    } else if (!unfinished_line_.empty()) {
      last_line_ = Masked(std::exchange(unfinished_line_, {}));
      if (options_.on_log) options_.on_log(last_line_);
      NoteError(last_line_);
    }
  }
}

// LiteRT's calls give only a number, and it prints the reason.
void Worker::NoteError(std::string_view line) {
  constexpr std::string_view kMark = "ERROR: ";
  constexpr std::size_t kMost = 3;
  // Those that start with a source file only say that an error was passed up.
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

int Worker::Stop() {
  alive_ = false;
  return process_.Stop();
}

Status Worker::ExplainDeath() {
  const int status = Stop();
  DrainLog();
  std::string how =
      fmt::format("the runtime ended its process with status {}", WEXITSTATUS(status));
  if (WIFSIGNALED(status)) {
    how = WTERMSIG(status) == SIGKILL
              ? "the runtime's process was killed, most likely for lack of memory"
              : fmt::format("the runtime crashed ({})", strsignal(WTERMSIG(status)));
  }
  const std::string words = unfinished_line_.empty() ? last_line_ : Masked(unfinished_line_);
  return {Code::kCrashed, Origin::kRuntime,
          words.empty() ? how : fmt::format("{}, after printing: {:.300}", how, words)};
}

}  // namespace opmeter
