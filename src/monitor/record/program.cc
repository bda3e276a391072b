#include "monitor/record/program.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstdlib>

#include "core/io/file.h"
#include "core/io/subprocess.h"
#include "monitor/record/witness.h"
#include "runtimes/driver.h"

namespace opmeter {
namespace {

namespace fs = std::filesystem;

// Before what the variable has, or after it.
void AddTo(const char* variable, const fs::path& path, bool first) {
  const char* const old = std::getenv(variable);
  const std::string value = old == nullptr || *old == '\0' ? path.native()
                            : first                        ? path.native() + ":" + old
                                                           : old + (":" + path.native());
  setenv(variable, value.c_str(), 1);
}

void SetNumber(const char* variable, std::uint64_t number) {
  setenv(variable, std::to_string(number).c_str(), 1);
}

std::optional<TempDir> MakeScratch(const fs::path& folder) {
  Result<TempDir> scratch = TempDir::Create();
  if (!scratch.ok()) scratch = TempDir::CreateAt(folder / ".scratch-");
  return scratch.ok() ? std::optional(*std::move(scratch)) : std::nullopt;
}

sigset_t PassedSignals() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int stops_us_too : {SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&signals, stops_us_too);
  return signals;
}

// posix_spawn would leave the C library's own signals ignored in it.
Result<pid_t> Spawn(std::vector<std::string> command, const sigset_t& mask) {
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError(errno, "cannot make a pipe");
  const Descriptor failures(ends[0]);
  // If it were ignored here, the program's status would be lost.
  const auto inherited = std::signal(SIGCHLD, SIG_DFL);
  const pid_t pid = fork();
  if (pid == 0) {
    std::signal(SIGCHLD, inherited);
    sigprocmask(SIG_SETMASK, &mask, nullptr);
    execvp(words[0], words.data());
    _exit(write(ends[1], &errno, sizeof errno) > 0 ? 127 : 126);
  }
  int error = errno;
  close(ends[1]);
  if (pid < 0 || read(failures.get(), &error, sizeof error) > 0)
    return SystemError(error, "cannot start " + command[0]);
  return pid;
}

}  // namespace

Result<std::optional<TempDir>> InstallHooks(const HookSettings& settings) {
  constexpr std::string_view kPreload = "lib/libopmeter_preload.so";
  fs::path prefix = Prefix();
  std::error_code error;
  if (!fs::exists(prefix / kPreload, error))
    return NotFound("it is missing; install opmeter again")
        .WithContext((prefix / kPreload).native());
  std::optional<TempDir> scratch = MakeScratch(settings.folder);
  // The loader has no way to quote these.
  const auto is_plain = [](const fs::path& path) {
    return path.native().find_first_of(" :") == std::string::npos;
  };
  if (!is_plain(prefix)) {
    if (!scratch || !is_plain(scratch->path()))
      return Unsupported(
                 "the dynamic loader cannot preload from a path with a space or a colon; set "
                 "TMPDIR to a folder whose path has neither")
          .WithContext(prefix.native());
    fs::create_directory_symlink(prefix, scratch->path() / "prefix", error);
    prefix = scratch->path() / "prefix";
  }
  AddTo("LD_PRELOAD", prefix / kPreload, false);
  AddTo("PYTHONPATH", prefix / "share/opmeter/python", true);
  // A program built with it would refuse to start behind a preload.
  AddTo("ASAN_OPTIONS", "verify_asan_link_order=0", true);
  setenv("OPMETER_RECORD", settings.folder.c_str(), 1);
  if (scratch) setenv("OPMETER_SCRATCH", scratch->path().c_str(), 1);
  SetNumber("OPMETER_BUDGET_PPM", std::lround(settings.budget * 1e6));
  SetNumber("OPMETER_FILE_BYTES", settings.file_bytes);
  SetNumber("OPMETER_KEEP_INPUTS", settings.keep_inputs);
  SetNumber("OPMETER_INPUT_BYTES", settings.input_bytes);
  if (settings.error_messages) SetNumber("OPMETER_ERROR_MESSAGES", 1);
  for (const Driver* driver : Drivers()) {
    if (const char* variable = driver->info.telemetry_switch) setenv(variable, "1", 0);
  }
  return scratch;
}

sigset_t BlockSignals() {
  const sigset_t signals = PassedSignals();
  sigset_t inherited;
  sigprocmask(SIG_BLOCK, &signals, &inherited);
  return inherited;
}

Result<Ending> RunProgram(const std::vector<std::string>& command, const sigset_t& mask,
                          const std::function<Nanos()>& meanwhile) {
  using namespace std::chrono_literals;
  const sigset_t signals = PassedSignals();
  Ending ending;
  OPMETER_ASSIGN(ending.pid, Spawn(command, mask));
  // After the program, or a signal between the two would be lost.
  const Witness witness;
  Nanos signalled{};
  const auto take_signal = [&](Nanos wait) {
    const timespec limit{.tv_nsec = std::clamp<Nanos>(wait, 0ns, 999ms).count()};
    siginfo_t signal{};
    if (sigtimedwait(&signals, &signal, &limit) <= 0) return false;
    if (signal.si_signo == SIGCHLD) return true;
    if (witness.Got(signal.si_signo) && getpgid(ending.pid) == getpgrp()) {
      // The signal went to the whole process group, so the program has it already.
      ending.group_signal = signal.si_signo;
      signalled = Now();
    } else if (signal.si_code > 0 || (signal.si_pid != ending.pid && signal.si_pid != getpid())) {
      kill(ending.pid, signal.si_signo);
    }
    return true;
  };
  // The program is not reaped until its last signals have been handled, so that its pid cannot be
  // reused.
  const auto has_ended = [&] {
    siginfo_t child{};
    return waitid(P_PID, ending.pid, &child, WEXITED | WNOHANG | WNOWAIT) != 0 || child.si_pid != 0;
  };
  for (Nanos due = Now(); !has_ended(); take_signal(due - Now())) {
    if (Now() < due) continue;
    due = meanwhile();
    due += Now();
  }
  while (take_signal(0ns)) {
  }
  waitpid(ending.pid, &ending.wait_status, 0);
  const bool is_fatal = ending.group_signal == SIGTERM || ending.group_signal == SIGINT ||
                        ending.group_signal == SIGHUP;
  if (!is_fatal || Now() - signalled > 1s) ending.group_signal = 0;
  return ending;
}

void EndLike(int wait_status) {
  if (WIFSIGNALED(wait_status)) {
    constexpr rlimit kNoCore{};
    setrlimit(RLIMIT_CORE, &kNoCore);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, WTERMSIG(wait_status));
    std::signal(WTERMSIG(wait_status), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, nullptr);
    std::raise(WTERMSIG(wait_status));
  }
  // The first process of a container cannot signal itself.
  std::_Exit(WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status));
}

}  // namespace opmeter
