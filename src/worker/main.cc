#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdlib>
#include <fstream>

#include "worker/protocol.h"
#include "worker/service.h"

namespace {

void BecomeExpendable() {
  // Dies with opmeter, even if that is killed outright.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // When memory runs out, the kernel should take this process and no other.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  // A crash is reported as an error, and should leave no core file in the user's folder.
  const rlimit none{0, 0};
  setrlimit(RLIMIT_CORE, &none);
}

// A signal that is waiting was sent to opmeter's process group, and is opmeter's to act on. Dying
// of it would be reported as a crash.
void DiscardInheritedSignals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    std::signal(number, SIG_IGN);
    std::signal(number, SIG_DFL);
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape): opmeter reports the abort, and its last words.
  namespace worker = opmeter::worker;
  BecomeExpendable();
  DiscardInheritedSignals();
  worker::Service service;
  while (true) {
    opmeter::Result<worker::Request> request = worker::ReceiveRequest(worker::kSocket);
    if (!request.ok() || !worker::Send(worker::kSocket, service.Answer(*std::move(request))).ok()) {
      // Runtimes are not always safe to tear down.
      std::_Exit(EXIT_SUCCESS);
    }
  }
}
