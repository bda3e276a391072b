#include "monitor/record/witness.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

namespace opmeter {
namespace {

[[noreturn]] void Answer(int socket) {
  // The witness is renamed so that `pkill opmeter` is not mistaken for a signal to the group.
  prctl(PR_SET_NAME, "witness");
  std::memset(program_invocation_name, ' ', std::strlen(program_invocation_name));
  for (int number = 0; read(socket, &number, sizeof number) > 0;) {
    // The sender may not have come to this process yet.
    constexpr timespec kWait{.tv_nsec = 20'000'000};
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    const bool got = sigtimedwait(&only, nullptr, &kWait) > 0;
    if (write(socket, &got, sizeof got) < 0) break;
  }
  _exit(0);
}

}  // namespace

Witness::Witness() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  socket_ = Descriptor(ends[0]);
  const Descriptor other(ends[1]);
  pid_ = fork();
  if (pid_ != 0) return;
  close(ends[0]);
  Answer(ends[1]);
}

Witness::~Witness() {
  if (pid_ <= 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool Witness::Got(int signal) const {
  bool got = false;
  return send(socket_.get(), &signal, sizeof signal, MSG_NOSIGNAL) > 0 &&
         read(socket_.get(), &got, sizeof got) > 0 && got;
}

}  // namespace opmeter
