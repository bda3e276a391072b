#include "runtimes/litert/agent/library.h"

#include <fmt/format.h>

#include <filesystem>

namespace opmeter::litert {

Result<Library> Library::Open(const std::string& path) {
  OPMETER_ASSIGN(const SharedLibrary library, SharedLibrary::Open(path));
  if (!library.Has(abi::kCreateCompiledModel.name)) {
    return BadInput(
        fmt::format("{} is not LiteRT: it has no {}; the wheel ai-edge-litert holds "
                    "libLiteRt.so",
                    path, abi::kCreateCompiledModel.name));
  }
  if (!library.Has(abi::kMarkOfOldestVersion)) {
    return Unsupported(
        fmt::format("{} is older than LiteRT 2.2, and has a different C API; run `pip install -U "
                    "ai-edge-litert`",
                    path));
  }
  return Library(library, std::filesystem::path(path).parent_path().string());
}

Result<Owned<abi::Environment>> Library::CreateEnvironment(int accelerators) const {
  using Option = abi::EnvironmentOption;
  const auto options = std::to_array<Option>(
      {{Option::kLibraryFolder, Option::kText, reinterpret_cast<std::intptr_t>(folder_.c_str())},
       {Option::kAccelerators, Option::kInteger, accelerators}});
  return Create(abi::kDestroyEnvironment, abi::kCreateEnvironment, static_cast<int>(options.size()),
                options.data());
}

Status Library::Explain(abi::Error error, const char* function) {
  return {error == abi::kOutOfMemory ? Code::kTooLarge : Code::kFailed, Origin::kRuntime,
          fmt::format("{} returned error {}", function, error)};
}

}  // namespace opmeter::litert
