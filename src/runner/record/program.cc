#include "runner/record/program.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstdlib>

#include "io/file.h"
#include "io/temp_dir.h"
#include "runner/installation.h"
#include "runner/record/witness.h"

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

Status SetEnvironment(const RecordedProgram& program, const fs::path& scratch) {
  constexpr std::string_view kPreload = "lib/libopmeter_preload.so";
  fs::path prefix = Prefix();
  std::error_code error;
  if (!fs::exists(prefix / kPreload, error))
    return NotFound("it is missing; install opmeter again")
        .WithContext((prefix / kPreload).native());
  // The loader has no way to quote these.
  if (prefix.native().find_first_of(" :") != std::string::npos) {
    fs::create_directory_symlink(prefix, scratch / "prefix", error);
    prefix = scratch / "prefix";
  }
  AddTo("LD_PRELOAD", prefix / kPreload, false);
  AddTo("PYTHONPATH", prefix / "share/opmeter/python", true);
  // A program built with it would refuse to start behind a preload.
  AddTo("ASAN_OPTIONS", "verify_asan_link_order=0", true);
  setenv("OPMETER_RECORD", program.folder.c_str(), 1);
  setenv("OPMETER_SCRATCH", scratch.c_str(), 1);
  setenv("OPMETER_BUDGET_PPM", std::to_string(std::lround(program.budget * 1e6)).c_str(), 1);
  setenv("ORT_DISABLE_TELEMETRY", "1", 0);
  return {};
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

// What went to the whole group has reached the program.
bool IsForProgram(const siginfo_t& signal, pid_t program, const Witness& witness) {
  if (signal.si_signo == SIGCHLD || (witness.Got(signal.si_signo) && getpgid(program) == getpgrp()))
    return false;
  return signal.si_code > 0 || (signal.si_pid != program && signal.si_pid != getpid());
}

}  // namespace

Result<int> RunRecorded(const RecordedProgram& program, const std::function<void()>& meanwhile) {
  using namespace std::chrono_literals;
  sigset_t signals;
  sigfillset(&signals);
  for (const int stops_us_too : {SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&signals, stops_us_too);
  sigset_t inherited;
  sigprocmask(SIG_BLOCK, &signals, &inherited);

  OPMETER_ASSIGN(const TempDir scratch, TempDir::Create());
  OPMETER_TRY(SetEnvironment(program, scratch.path()));
  OPMETER_ASSIGN(const pid_t pid, Spawn(program.command, inherited));
  // After the program, or a signal between the two would be lost.
  const Witness witness;
  int status = 0;
  for (auto due = std::chrono::steady_clock::now() + 1s; waitpid(pid, &status, WNOHANG) == 0;) {
    constexpr timespec kWait{.tv_sec = 1};
    if (siginfo_t signal{};
        sigtimedwait(&signals, &signal, &kWait) > 0 && IsForProgram(signal, pid, witness))
      kill(pid, signal.si_signo);
    if (std::chrono::steady_clock::now() < due) continue;
    meanwhile();
    due = std::chrono::steady_clock::now() + 1s;
  }
  return status;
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
