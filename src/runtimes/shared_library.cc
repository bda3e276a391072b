#include "runtimes/shared_library.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>

namespace opmeter {

Result<SharedLibrary> SharedLibrary::Open(const std::string& path) {
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return BadInput(dlerror()).WithContext("cannot load the runtime");
  return SharedLibrary(handle);
}

bool SharedLibrary::Has(const char* name) const { return dlsym(handle_, name) != nullptr; }

void* SharedLibrary::Find(const char* name) const {
  if (void* function = dlsym(handle_, name)) return function;
  fmt::print(stderr, "its library has no {}; install a version that opmeter is tested with\n",
             name);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace opmeter
