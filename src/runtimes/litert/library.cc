#include "runtimes/litert/library.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>

namespace opmeter::litert {

Result<Library> Library::Open(const std::string& path) {
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return BadInput(dlerror()).WithContext("cannot load the runtime");
  if (dlsym(handle, abi::kCreateCompiledModel.name) == nullptr) {
    return BadInput(
        fmt::format("{} is not LiteRT: it has no {}; the wheel ai-edge-litert holds "
                    "libLiteRt.so",
                    path, abi::kCreateCompiledModel.name));
  }
  if (dlsym(handle, abi::kMarkOfOldestVersion) == nullptr) {
    return Unsupported(fmt::format(
        "{} is older than LiteRT 2.2, and has another C API; run `pip install -U ai-edge-litert`",
        path));
  }
  return Library(handle, std::filesystem::path(path).parent_path());
}

Result<Owned<abi::Environment>> Library::CreateEnvironment(int accelerators) const {
  using Option = abi::EnvironmentOption;
  const auto options = std::to_array<Option>(
      {{Option::kLibraryFolder, Option::kText, reinterpret_cast<std::intptr_t>(folder_.c_str())},
       {Option::kAccelerators, Option::kInteger, accelerators}});
  return Create(abi::kDestroyEnvironment, abi::kCreateEnvironment, static_cast<int>(options.size()),
                options.data());
}

void* Library::Find(const char* name) const {
  void* function = dlsym(handle_, name);
  // opmeter reports the worker's last words.
  if (function == nullptr) {
    fmt::print(stderr, "this LiteRT has no {}; install one that opmeter was tested with\n", name);
    std::_Exit(EXIT_FAILURE);
  }
  return function;
}

Status Library::Explain(abi::Error error, const char* function) {
  return {error == abi::kOutOfMemory ? Code::kTooLarge : Code::kFailed, Origin::kRuntime,
          fmt::format("{} gave error {}", function, error)};
}

}  // namespace opmeter::litert
