#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace opmeter {

// The agent that was built with this opmeter, for this machine.
std::filesystem::path OwnAgent();

// The agents that this installation can send, by system, such as "linux-aarch64". A wheel has one
// for each system that opmeter knows, and a build from source only its own.
std::map<std::string, std::filesystem::path> AgentsToSend();

}  // namespace opmeter
