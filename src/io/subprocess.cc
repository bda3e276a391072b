#include "io/subprocess.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "io/file.h"

namespace opmeter {
namespace {

int KillAndWait(pid_t pid) {
  kill(-pid, SIGKILL);
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

}  // namespace

Subprocess::Subprocess(pid_t pid) : pid_(pid), stop_([pid] { KillAndWait(pid); }) {}

Result<Subprocess> Subprocess::Start(std::vector<std::string> command,
                                     const std::map<int, int>& descriptors,
                                     std::vector<std::string> settings) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  std::vector<char*> environment;
  environment.reserve(settings.size());
  for (std::string& setting : settings) environment.push_back(setting.data());
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const auto replaces = [&](std::string_view setting) {
      return std::string_view(*entry).starts_with(setting.substr(0, setting.find('=') + 1));
    };
    if (std::ranges::none_of(settings, replaces)) environment.push_back(*entry);
  }
  environment.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  // Copies with high numbers, so that setting one of the child's cannot overwrite another's source.
  constexpr int kAboveTargets = 16;
  std::vector<Descriptor> copies;
  for (const auto& [target, source] : descriptors) {
    copies.emplace_back(fcntl(source, F_DUPFD_CLOEXEC, kAboveTargets));
    posix_spawn_file_actions_adddup2(&actions, copies.back().get(), target);
  }
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (!descriptors.contains(standard)) {
      posix_spawn_file_actions_addopen(&actions, standard, "/dev/null", O_RDWR, 0);
    }
  }

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  const auto lock = DeferSignals();
  pid_t pid = 0;
  const int error =
      posix_spawnp(&pid, arguments[0], &actions, &attributes, arguments.data(), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return SystemError(error, "cannot start " + command[0]);
  return Subprocess(pid);
}

int Subprocess::Stop() {
  const auto lock = DeferSignals();
  stop_.Cancel();
  return KillAndWait(pid_);
}

Result<std::string> CaptureOutput(std::vector<std::string> command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError(errno, "cannot make a pipe");
  const Descriptor ours(ends[0]);
  OPMETER_ASSIGN(
      const Subprocess child,
      Subprocess::Start(std::move(command), {{STDOUT_FILENO, Descriptor(ends[1]).get()}}));
  std::string output;
  std::array<char, 4096> block{};
  for (ssize_t size = 0; (size = read(ours.get(), block.data(), block.size())) > 0;) {
    output.append(block.data(), size);
  }
  return output;
}

}  // namespace opmeter
