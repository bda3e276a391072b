#pragma once

#include <filesystem>
#include <string_view>

#include "base/result.h"
#include "runtimes/session.h"

// The runtimes that the agent can load, and where they are on its machine.
namespace opmeter::agent {

Result<const Loader*> LoaderOf(std::string_view runtime);

// Takes the first of: `given`, which is a library, a Python environment, its interpreter, or a
// folder that holds a library or an environment; the Python environment that opmeter is installed
// in; VIRTUAL_ENV; python3 on the PATH; the runtime's own program on the PATH.
Result<RuntimeLocation> FindRuntime(const Loader& loader, const std::filesystem::path& given);

}  // namespace opmeter::agent
