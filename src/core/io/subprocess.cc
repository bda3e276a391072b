#include "core/io/subprocess.h"

#include <array>
#include <cstdlib>

#include "base/os_children.h"
#include "core/io/cleanup.h"

namespace opmeter {

std::filesystem::path Prefix() { return os::OwnProgram().parent_path().parent_path(); }

std::vector<std::string> Pythons() {
  const auto variable = [](const char* name) {
    const char* const value = std::getenv(name);
    return std::string(value == nullptr ? "" : value);
  };
  if (std::string named = variable("OPMETER_PYTHON"); !named.empty()) return {std::move(named)};
  std::vector<std::string> pythons;
  for (const std::filesystem::path& environment :
       {Prefix(), Prefix() / "python-env", std::filesystem::path(variable("VIRTUAL_ENV"))}) {
    if (!environment.empty()) pythons.push_back(environment / "bin/python3");
  }
  pythons.emplace_back("python3");
  return pythons;
}

Result<std::string> CaptureOutput(std::vector<std::string> command, const Patience& patience) {
  OPMETER_ASSIGN(auto pipe, os::MakePipe());
  auto lock = DeferSignals();
  OPMETER_ASSIGN(const int child, os::Spawn(std::move(command), {.output = pipe[1].get()}));
  const Cleanup end([child] { os::EndChild(child); });
  lock.unlock();
  pipe[1] = Descriptor();
  std::string output;
  std::array<char, 4096> block{};
  for (const Nanos start = Now(); Now() - start <= patience.most;) {
    if (os::WaitToRead({pipe[0].get()}, std::chrono::milliseconds(100)) != 0) {
      const std::size_t size = os::ReadSome(pipe[0].get(), block);
      if (size == 0) return output;
      output.append(block.data(), size);
    } else if (patience.on_wait) {
      patience.on_wait();
    }
  }
  return Status(Code::kTimedOut, Origin::kRuntime, "it took longer than --timeout allows");
}

}  // namespace opmeter
