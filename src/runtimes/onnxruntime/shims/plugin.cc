// libopmeter_ort_plugin.so: an execution provider that takes no node. It exists because ONNX
// Runtime gives its profiler's events only to providers, and takes those only from a library of
// their own.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <span>

#include "runtimes/onnxruntime/hook_abi.h"

#if defined(_WIN32)
#define OPMETER_ENTRY extern "C" __declspec(dllexport)
#else
#define OPMETER_ENTRY extern "C" [[gnu::visibility("default")]]
#endif

namespace {

using namespace opmeter::onnxruntime::abi;

struct OwnFactory : Factory {
  void* const* table;
};

template <typename Signature>
Signature* In(void* const* table, Slot<Signature> slot) {
  return reinterpret_cast<Signature*>(table[slot.index]);
}

void* const* TableOf(Factory* factory) { return static_cast<OwnFactory*>(factory)->table; }

Error* OfferTheProcessor(Factory* self, const Hardware* const* all, Size count, Device** devices,
                         Size most, Size* made) {
  *made = 0;
  for (const Hardware* hardware : std::span(all, count)) {
    if (most == 0 || In(TableOf(self), kHardwareDeviceType)(hardware) != 0) continue;
    *made = 1;
    return In(In(TableOf(self), kGetEpApi)(), kCreateEpDevice)(self, hardware, nullptr, nullptr,
                                                               devices);
  }
  return nullptr;
}

// The provider that the runtime gets if it picks this plugin by itself, for a session with no hook.
constexpr Provider kIdle = {kRunProfilingVersion, [](const Provider*) { return kPluginName; },
                            [](Provider*, const Graph*, void*) -> Error* { return nullptr; }};

Error* CreateProvider(Factory* self, const Hardware* const* /*hardware*/,
                      const Pairs* const* /*metadata*/, Size /*count*/, const Options* options,
                      const void* /*logger*/, Provider** provider) {
  std::array<char, 32> address{};
  Size size = address.size();
  if (Error* absent =
          In(TableOf(self), kGetSessionConfigEntry)(options, kPluginEntry, address.data(), &size))
    In(TableOf(self), kReleaseStatus)(absent);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): options hold only text.
  auto* const hooks = reinterpret_cast<Provider*>(std::strtoull(address.data(), nullptr, 16));
  *provider = hooks == nullptr ? const_cast<Provider*>(&kIdle) : hooks;
  return nullptr;
}

constexpr Factory kFactory = {
    .version = kRunProfilingVersion,
    .name = [](const Factory*) { return kPluginName; },
    .vendor = [](const Factory*) { return "opmeter"; },
    .devices = OfferTheProcessor,
    .create_provider = CreateProvider,
    .release_provider = [](Factory*, Provider*) {},
    .vendor_id = [](const Factory*) { return 0U; },
    .own_version = [](const Factory*) { return OPMETER_VERSION; },
    .create_allocator = [](Factory*, const MemoryInfo*, const Pairs*, Allocator** none) -> Error* {
      *none = nullptr;
      return nullptr;
    },
    .release_allocator = [](Factory*, Allocator*) {},
    .create_data_transfer = [](Factory*, void** none) -> Error* {
      *none = nullptr;
      return nullptr;
    },
    .is_stream_aware = [](const Factory*) { return false; }};

}  // namespace

OPMETER_ENTRY Error* CreateEpFactories(Text /*name*/, const Base* base, const void* /*logger*/,
                                       Factory** factories, Size most, Size* made) {
  void* const* const table = base->table(kRunProfilingVersion);
  void* const memory = table == nullptr || most == 0 ? nullptr : std::malloc(sizeof(OwnFactory));
  *made = memory == nullptr ? 0 : 1;
  if (memory != nullptr) factories[0] = new (memory) OwnFactory{kFactory, table};
  return nullptr;
}

// The runtime's Python binding hides its API, but gives it to a library of custom operators, and
// can read back an entry of the options.
OPMETER_ENTRY Error* RegisterCustomOps(Options* options, const Base* base) {
  std::array<char, 32> address{};
  std::snprintf(address.data(), address.size(), "%p", static_cast<const void*>(base));
  return In(base->table(kOldestVersion), kAddSessionConfigEntry)(options, "opmeter.runtime",
                                                                 address.data());
}

OPMETER_ENTRY Error* ReleaseEpFactory(Factory* factory) {
  std::free(factory);
  return nullptr;
}
