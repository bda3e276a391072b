#include <dlfcn.h>
#include <sys/system_properties.h>

#include <array>
#include <cstring>

#include "app/sinks/sinks.h"

namespace opmeter::sinks {
namespace {

// From Android 6.
bool (*is_enabled)();
void (*begin_section)(const char*);
void (*end_section)();
// From Android 10, and null before.
void (*begin_async)(const char*, std::int32_t);
void (*end_async)(const char*, std::int32_t);
void (*set_counter)(const char*, std::int64_t);

template <typename Function>
bool Find(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  return function != nullptr;
}

void Begin(const Interval& interval) {
  if (interval.nested) {
    begin_section(interval.message);
  } else if (begin_async != nullptr) {
    begin_async(interval.message, CookieOf(interval));
  }
}

void End(const Interval& interval) {
  if (interval.nested) {
    end_section();
  } else if (end_async != nullptr) {
    end_async(interval.message, CookieOf(interval));
  }
}

void Finished(const Interval& interval, std::uint64_t nanos) {
  begin_section(interval.message);
  if (set_counter != nullptr) set_counter(kDurationCounter, static_cast<std::int64_t>(nanos));
  end_section();
}

}  // namespace

const Sink* OpenAtrace() {
  static constexpr Sink kSink{[] { return is_enabled(); }, Begin, End, Finished};
  void* const library = dlopen("libandroid.so", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr || !Find(library, "ATrace_isEnabled", is_enabled) ||
      !Find(library, "ATrace_beginSection", begin_section) ||
      !Find(library, "ATrace_endSection", end_section)) {
    return nullptr;
  }
  Find(library, "ATrace_beginAsyncSection", begin_async);
  Find(library, "ATrace_endAsyncSection", end_async);
  Find(library, "ATrace_setCounter", set_counter);
  return &kSink;
}

bool IsPropertySet(const char* name) {
  std::array<char, PROP_VALUE_MAX> value{};
  __system_property_get(name, value.data());
  return std::strcmp(value.data(), "1") == 0;
}

}  // namespace opmeter::sinks
