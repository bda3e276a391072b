#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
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

bool IsRunning(int child) {
  siginfo_t info{};
  return waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid == 0;
}

}  // namespace

Result<int> Spawn(std::vector<std::string> command, const std::map<int, int>& descriptors,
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
  kill(-child, SIGKILL);
  int status = 0;
  Uninterrupted([&] { return waitpid(child, &status, 0); });
  return status;
}

Result<std::array<Descriptor, 2>> MakePipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError(errno, "cannot make a pipe");
  return std::array{Descriptor(ends[0]), Descriptor(ends[1])};
}

Result<std::array<Descriptor, 2>> MakeSocketPair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return SystemError(errno, "cannot make a socket");
  return std::array{Descriptor(ends[0]), Descriptor(ends[1])};
}

void HangUp(int socket) { shutdown(socket, SHUT_RDWR); }

std::size_t ReadSome(int stream, std::span<char> into) {
  return std::max<ssize_t>(Uninterrupted([&] { return read(stream, into.data(), into.size()); }),
                           0);
}

std::size_t WriteSome(int stream, std::span<const char> bytes) {
  const ssize_t size = Uninterrupted([&] {
    // Only a socket can be written with no risk of SIGPIPE.
    const ssize_t sent = send(stream, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    return sent < 0 && errno == ENOTSOCK ? write(stream, bytes.data(), bytes.size()) : sent;
  });
  return std::max<ssize_t>(size, 0);
}

std::string ReadToEnd(int stream) {
  std::string all;
  std::array<char, 4096> block{};
  while (const std::size_t size = ReadSome(stream, block)) all.append(block.data(), size);
  return all;
}

unsigned WaitToRead(const std::vector<int>& streams, std::chrono::milliseconds most) {
  std::vector<pollfd> watched;
  for (const int stream : streams) watched.push_back({stream, POLLIN});
  poll(watched.data(), watched.size(), static_cast<int>(most.count()));
  unsigned ready = 0;
  for (std::size_t i = 0; i < watched.size(); ++i) ready |= watched[i].revents != 0 ? 1U << i : 0;
  return ready;
}

std::filesystem::path OwnProgram() { return std::filesystem::read_symlink("/proc/self/exe"); }

}  // namespace opmeter::os
