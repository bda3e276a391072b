#include "core/io/subprocess.h"

#include <unistd.h>

#include "base/os_children.h"
#include "core/io/cleanup.h"

namespace opmeter {

std::filesystem::path Prefix() { return os::OwnProgram().parent_path().parent_path(); }

Result<std::string> CaptureOutput(std::vector<std::string> command) {
  OPMETER_ASSIGN(auto pipe, os::MakePipe());
  auto lock = DeferSignals();
  OPMETER_ASSIGN(const int child, os::Spawn(std::move(command), {{STDOUT_FILENO, pipe[1].get()}}));
  const Cleanup end([child] { os::EndChild(child); });
  lock.unlock();
  pipe[1] = Descriptor();
  return os::ReadToEnd(pipe[0].get());
}

}  // namespace opmeter
