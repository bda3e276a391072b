// libopmeter_preload.so: it stands in front of ONNX Runtime's one export, and holds no state.
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string_view>

#include "opmeter/front_ends.h"
#include "runtimes/onnxruntime/hook_abi.h"

namespace {

using GetBase = const OrtApiBase*();

constexpr const char* kName = "OrtGetApiBase";

// Finds OrtGetApiBase as defined by `library` or by one of its dependencies.
GetBase* FindFrom(const char* library) {
  void* const handle = library == nullptr ? nullptr : dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return nullptr;
  void* const found = dlsym(handle, kName);
  Dl_info own{};
  Dl_info other{};
  // The handle is kept, since the hook keeps pointers into the runtime.
  if (dladdr(kName, &own) != 0 && dladdr(found, &other) != 0 && own.dli_fbase != other.dli_fbase)
    return reinterpret_cast<GetBase*>(found);
  dlclose(handle);
  return nullptr;
}

// A runtime that a plugin of the program has loaded is not among the next libraries.
GetBase* FindRuntime(const void* caller) {
  Dl_info facts{};
  if (GetBase* const found = FindFrom(dladdr(caller, &facts) == 0 ? nullptr : facts.dli_fname))
    return found;
  if (void* const next = dlsym(RTLD_NEXT, kName)) return reinterpret_cast<GetBase*>(next);
  const char* path = nullptr;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* result) {
        if (std::strstr(library->dlpi_name, "/libonnxruntime.so") == nullptr) return 0;
        *static_cast<const char**>(result) = library->dlpi_name;
        return 1;
      },
      static_cast<void*>(&path));
  return FindFrom(path);
}

std::size_t WordsToEndOfSegment(const void* address) {
  struct Search {
    std::uintptr_t address;
    std::size_t words;
  } search{reinterpret_cast<std::uintptr_t>(address), 0};
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* context) {
        Search& own = *static_cast<Search*>(context);
        for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
          const std::uintptr_t offset = own.address - library->dlpi_addr - segment.p_vaddr;
          if (segment.p_type == PT_LOAD && offset < segment.p_memsz)
            own.words = (segment.p_memsz - offset) / sizeof(void*);
        }
        return 0;
      },
      &search);
  return search.words;
}

char* ValueInEnvironment(std::string_view name) {
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (std::strncmp(*entry, name.data(), name.size()) == 0 && (*entry)[name.size()] == '=')
      return *entry + name.size() + 1;
  }
  return nullptr;
}

// Loads the runtime from where onnxruntime-genai, whose path this is, would look.
void LoadRuntimeFor(const char* genai, const char* chosen) {
  if (chosen != nullptr && *chosen != '\0' && dlopen(chosen, RTLD_NOW) != nullptr) return;
  for (const char* name : {"libonnxruntime.so.1", "libonnxruntime.so"}) {
    std::array<char, PATH_MAX> beside{};
    const std::string_view path = genai;
    std::snprintf(beside.data(), beside.size(), "%.*s%s", static_cast<int>(path.rfind('/') + 1),
                  genai, name);
    if (dlopen(name, RTLD_NOW | RTLD_NOLOAD) != nullptr ||
        dlopen(beside.data(), RTLD_NOW) != nullptr || dlopen(name, RTLD_NOW) != nullptr)
      return;
  }
}

}  // namespace

// onnxruntime-genai opens the library that ORT_LIB_PATH names, and looks the export up in that one
// alone. So genai, and no other caller, is told of this library there.
extern "C" [[gnu::visibility("default")]] char* getenv(const char* name) noexcept {
  char* const value = ValueInEnvironment(name);
  const void* const caller = __builtin_return_address(0);
  Dl_info asker{};
  Dl_info own{};
  if (std::strcmp(name, "ORT_LIB_PATH") != 0 || dladdr(caller, &asker) == 0 ||
      std::strstr(asker.dli_fname, "libonnxruntime-genai") == nullptr || dladdr(kName, &own) == 0)
    return value;
  LoadRuntimeFor(asker.dli_fname, value);
  return FindRuntime(caller) == nullptr ? value : const_cast<char*>(own.dli_fname);
}

extern "C" [[gnu::visibility("default")]] const OrtApiBase* OrtGetApiBase() {
  GetBase* const get = FindRuntime(__builtin_return_address(0));
  // A program that probes for the runtime has found this library instead, and learns it from
  // GetApi.
  using opmeter::onnxruntime::abi::Base;
  static constexpr Base kAbsent = {[](std::uint32_t) -> void* const* { return nullptr; },
                                   [] { return "0.0.0"; }};
  return get == nullptr ? reinterpret_cast<const OrtApiBase*>(&kAbsent)
                        : opmeter_front_ort_interpose(get(), WordsToEndOfSegment);
}
