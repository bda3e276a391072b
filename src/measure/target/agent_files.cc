#include "measure/target/agent_files.h"

#include "base/os_process.h"
#include "core/io/subprocess.h"

namespace opmeter {

std::filesystem::path OwnAgent() { return Prefix() / "libexec/opmeter/opmeter-agent"; }

std::map<std::string, std::filesystem::path> AgentsToSend() {
  std::map<std::string, std::filesystem::path> agents = {
      {"linux-" + std::string(os::ReadMachine().architecture.view()), OwnAgent()}};
  std::error_code absent;
  for (const std::filesystem::path& folder :
       std::filesystem::directory_iterator(Prefix() / "libexec/opmeter/agents", absent)) {
    for (const char* name : {"opmeter-agent", "opmeter-agent.exe"}) {
      if (std::filesystem::exists(folder / name, absent)) agents[folder.filename()] = folder / name;
    }
  }
  return agents;
}

}  // namespace opmeter
