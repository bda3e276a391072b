#include "agent/shared_library.h"

#include <fmt/format.h>

#include <cstdlib>

#include "agent/os/os.h"

namespace opmeter {

Result<SharedLibrary> SharedLibrary::Open(const std::string& path) {
  OPMETER_ASSIGN(void* const handle, os::OpenLibrary(path).WithContext("cannot load the runtime"));
  return SharedLibrary(handle);
}

bool SharedLibrary::Has(const char* name) const { return os::FindSymbol(handle_, name) != nullptr; }

void* SharedLibrary::Find(const char* name) const {
  if (void* function = os::FindSymbol(handle_, name)) return function;
  fmt::print(stderr,
             "the runtime's library has no {}; install a version that opmeter is tested with\n",
             name);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace opmeter
