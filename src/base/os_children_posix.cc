#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__APPLE__)
#include <mach-o/dyld.h>
extern char** environ;
#endif

#include <algorithm>
#include <cerrno>
#include <climits>
#include <csignal>
#include <thread>

#include "base/os_children.h"

namespace opmeter::os {
namespace {

// Repeats a call that a signal interrupts.
auto Uninterrupted(auto call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

// macOS cannot set the flag as it makes the ends. Only one thread starts children.
std::array<Descriptor, 2> Own(std::array<int, 2> ends) {
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

bool IsRunning(int child) {
  siginfo_t info{};
  return waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid == 0;
}

}  // namespace

Result<int> Spawn(std::vector<std::string> command, Launch launch) {
  std::vector<std::string>& settings = launch.settings;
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
  for (const auto& [target, source] :
       {std::pair(STDIN_FILENO, launch.input), std::pair(STDOUT_FILENO, launch.output),
        std::pair(STDERR_FILENO, launch.errors)}) {
    if (source == kNoFile) {
      posix_spawn_file_actions_addopen(&actions, target, "/dev/null", O_RDWR, 0);
    } else {
      copies.emplace_back(fcntl(source, F_DUPFD_CLOEXEC, kAboveTargets));
      posix_spawn_file_actions_adddup2(&actions, copies.back().get(), target);
    }
  }

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes,
                           launch.shares_terminal ? POSIX_SPAWN_SETSIGMASK : POSIX_SPAWN_SETPGROUP);

  pid_t pid = 0;
  const int error =
      posix_spawnp(&pid, arguments[0], &actions, &attributes, arguments.data(), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return SystemError(error, "cannot start " + command[0]);
  return pid;
}

int EndChild(int child, Nanos patience) {
  for (const Nanos end = Now() + patience; Now() < end && IsRunning(child);)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  if (kill(-child, SIGKILL) != 0) kill(child, SIGKILL);
  int status = 0;
  Uninterrupted([&] { return waitpid(child, &status, 0); });
  return status;
}

Result<std::array<Descriptor, 2>> MakePipe() {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) return SystemError(errno, "cannot make a pipe");
  return Own(ends);
}

Result<std::array<Descriptor, 2>> MakeSocketPair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0)
    return SystemError(errno, "cannot make a socket");
  return Own(ends);
}

void HangUp(int socket) { shutdown(socket, SHUT_RDWR); }

std::size_t ReadSome(int stream, std::span<char> into) {
  return std::max<ssize_t>(Uninterrupted([&] { return read(stream, into.data(), into.size()); }),
                           0);
}

std::size_t WriteSome(int stream, std::span<const char> bytes) {
  const ssize_t size = Uninterrupted([&] {
    // Only a socket can be written with no risk of SIGPIPE.
    const ssize_t sent = send(stream, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    // A pipe that has any room has room for this many bytes.
    return sent < 0 && errno == ENOTSOCK
               ? write(stream, bytes.data(), std::min<std::size_t>(bytes.size(), PIPE_BUF))
               : sent;
  });
  return std::max<ssize_t>(size, 0);
}

bool WaitToWrite(int stream, std::chrono::milliseconds most) {
  pollfd watched{stream, POLLOUT};
  return poll(&watched, 1, static_cast<int>(most.count())) > 0;
}

unsigned WaitToRead(const std::vector<int>& streams, std::chrono::milliseconds most) {
  std::vector<pollfd> watched;
  for (const int stream : streams) watched.push_back({stream, POLLIN});
  poll(watched.data(), watched.size(), static_cast<int>(most.count()));
  unsigned ready = 0;
  for (std::size_t i = 0; i < watched.size(); ++i) ready |= watched[i].revents != 0 ? 1U << i : 0;
  return ready;
}

std::filesystem::path OwnProgram() {
#if defined(__APPLE__)
  std::array<char, PATH_MAX> path{};
  std::uint32_t size = path.size();
  _NSGetExecutablePath(path.data(), &size);
  return std::filesystem::canonical(path.data());
#else
  return std::filesystem::read_symlink("/proc/self/exe");
#endif
}

}  // namespace opmeter::os
