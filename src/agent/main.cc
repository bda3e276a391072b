// opmeter-agent takes no arguments, and speaks the protocol on its standard input and output.
#include <cstdio>
#include <cstdlib>
#include <exception>

#include "agent/agent.h"
#include "agent/os/os.h"
#include "agent/worker/service.h"

namespace opmeter::agent {
namespace {

// An exception ends the worker, and the desk reports its last words.
[[noreturn]] void Work() {
  os::BecomeExpendable();
  Channel agent(kWorkerSocket, kWorkerSocket);
  Service service(agent);
  while (true) {
    Result<WorkerRequest> request = agent.Receive<WorkerRequest>();
    // Runtimes are not always safe to tear down.
    if (!request.ok() || !agent.Send(service.Answer(*std::move(request))).ok())
      std::_Exit(EXIT_SUCCESS);
  }
}

}  // namespace
}  // namespace opmeter::agent

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): see Work.
  namespace agent = opmeter::agent;
  opmeter::os::ResetSignals();
  if (argc == 2 && argv[1] == agent::kWorkerArgument) agent::Work();
  opmeter::os::EndInputOnSignals();
  try {
    agent::Agent(0, 1).Serve();
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    // Catching it has removed the scratch files.
    std::fprintf(stderr, "opmeter-agent: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
