// opmeter-agent takes no arguments, and speaks the protocol on its standard input and output.
#include <cstdio>
#include <cstdlib>
#include <exception>

#include "agent/agent.h"
#include "agent/os/os.h"
#include "agent/worker/service.h"
#include "base/os_children.h"

namespace opmeter::agent {
namespace {

// An exception ends the worker, and the desk reports its last words.
[[noreturn]] void Work() {
  os::BecomeExpendable();
  const int socket = os::TakeStandardInput();
  Channel agent(socket, socket);
  Service service(agent);
  while (true) {
    std::optional<WorkerRequest> request = agent.Receive<WorkerRequest>();
    // Runtimes are not always safe to tear down.
    if (!request || !agent.Send(service.Answer(*std::move(request)))) std::_Exit(EXIT_SUCCESS);
  }
}

// An emulator or a launcher can give its own path as the agent's name, and so start the workers
// too.
std::string WorkerProgram(const std::filesystem::path& name) {
  return (name.is_absolute() ? name : os::OwnProgram()).string();
}

}  // namespace
}  // namespace opmeter::agent

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): see Work.
  namespace agent = opmeter::agent;
  opmeter::os::SetUpProcess();
  if (argc == 2 && argv[1] == agent::kWorkerArgument) agent::Work();
  try {
    const auto [input, output] = opmeter::os::OpenStreamsToDesk();
    agent::Agent(agent::WorkerProgram(argc > 0 ? argv[0] : ""), input, output).Serve();
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    // Catching it has removed the scratch files.
    std::fprintf(stderr, "opmeter-agent: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
