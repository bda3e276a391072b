#include "app/telemetry/providers.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "app/recorder/process.h"
#include "app/telemetry/errors.h"
#include "app/telemetry/recorded.h"
#include "base/atomic.h"
#include "base/os_process.h"

namespace opmeter::telemetry {
namespace {

constexpr std::size_t kMostLanguages = 16;

struct Place {
  const opmeter_provider* given;  // The app's, by which it is known. Null if the place is free.
  opmeter_provider copy;          // With null for each function that an older app does not know.
  int ready;
  int visitors;
  bool off;
  bool knows_process;
  std::array<bool, kMostLanguages> knows_language;
};

std::array<Place, kMostProviders> places;
bool all_off = false;
std::array<char*, kMostLanguages> languages;

// This thread's calls in progress to each provider, counted so that a provider may remove itself.
constinit thread_local std::array<std::uint8_t, kMostProviders> own_visits{};

// Tells each provider that is on what it has not heard yet.
void Introduce() {
  for (std::size_t i = 0; i < kMostProviders; ++i) {
    const Visit visit(i);
    const opmeter_provider* const provider = visit.provider();
    if (provider == nullptr) continue;
    if (provider->process != nullptr && !atomic::Swap(places[i].knows_process, true))
      provider->process(provider->self, &recorder::ProcessFacts().info());
    for (std::size_t j = 0; j < kMostLanguages && provider->language != nullptr; ++j) {
      const char* const name = atomic::Acquire(languages[j]);
      if (name != nullptr && !atomic::Swap(places[i].knows_language[j], true))
        provider->language(provider->self, name);
    }
  }
}

bool needs_introduction = false;

Status AddProvider(const opmeter_provider* provider) {
  if (provider == nullptr || provider->size < offsetof(opmeter_provider, process))
    return BadInput("the provider is null, or its size is not set");
  for (const Place& place : places) {
    if (atomic::Load(place.given) == provider)
      return BadInput("the provider has been added already");
  }
  for (Place& place : places) {
    if (!atomic::Replace(place.given, nullptr, provider)) continue;
    place.copy = {};
    std::memcpy(&place.copy, provider, std::min(provider->size, sizeof place.copy));
    atomic::Store(place.off, false);
    place.knows_process = false;
    place.knows_language = {};
    atomic::Swap(place.ready, 1);
    atomic::Add(provider_count, 1);
    Introduce();
    return {};
  }
  return TooLarge("there can be at most eight providers at once");
}

}  // namespace

int provider_count = 0;
std::uint64_t report_period_ns = 60'000'000'000;

// Either this sees that the provider is gone, or its remover sees the visitor.
Visit::Visit(std::size_t place) : place_(place) {
  Place& own = places[place];
  if (atomic::Load(own.ready) == 0 || atomic::Load(own.off) || atomic::Load(all_off)) return;
  atomic::Add(own.visitors, 1);
  if (atomic::Add(own.ready, 0) == 0) {
    atomic::Add(own.visitors, -1);
    return;
  }
  ++own_visits[place];
  provider_ = &own.copy;
}

Visit::~Visit() {
  if (provider_ == nullptr) return;
  --own_visits[place_];
  atomic::Add(places[place_].visitors, -1);
}

void IntroduceIfForked() {
  if (atomic::Load(needs_introduction) && atomic::Swap(needs_introduction, false)) Introduce();
}

void ForEachLanguage(void* context, void (*visit)(void* context, const char* name)) {
  for (char*& entry : languages) {
    if (const char* const name = atomic::Acquire(entry)) visit(context, name);
  }
}

void NameDefaultLanguage() {
  if (atomic::Acquire(languages[0]) == nullptr) opmeter_telemetry_language("C");
}

void ResetProvidersInChild() {
  for (std::size_t i = 0; i < kMostProviders; ++i) {
    places[i].visitors = own_visits[i];
    places[i].knows_process = false;
    places[i].knows_language = {};
  }
  // Not now, since most children only go on to exec.
  needs_introduction = true;
}

}  // namespace opmeter::telemetry

using namespace opmeter;
using namespace opmeter::telemetry;

opmeter_status opmeter_telemetry_add(const opmeter_provider* provider) {
  return Publish(AddProvider(provider));
}

void opmeter_telemetry_remove(const opmeter_provider* provider) {
  for (std::size_t i = 0; i < kMostProviders; ++i) {
    Place& place = places[i];
    if (atomic::Load(place.given) != provider || atomic::Swap(place.ready, 0) == 0) continue;
    atomic::Add(provider_count, -1);
    while (atomic::Add(place.visitors, 0) > own_visits[i]) os::Pause();
    atomic::Release(place.given, nullptr);
  }
}

void opmeter_telemetry_enable(const opmeter_provider* provider, int on) {
  if (provider == nullptr) atomic::Store(all_off, on == 0);
  for (Place& place : places) {
    if (provider != nullptr && atomic::Load(place.given) == provider)
      atomic::Store(place.off, on == 0);
  }
  if (on != 0) Introduce();
}

void opmeter_telemetry_set_period(std::uint64_t nanoseconds) {
  atomic::Store(report_period_ns, nanoseconds);
}

void opmeter_telemetry_language(const char* front_end) {
  for (char*& entry : languages) {
    if (front_end == nullptr) return;
    if (atomic::Acquire(entry) == nullptr) {
      char* const copy = strdup(front_end);
      if (copy == nullptr) return;
      if (atomic::Replace(entry, nullptr, copy)) {
        RecordLanguage(front_end);
        Introduce();
        return;
      }
      std::free(copy);
    }
    if (std::strcmp(atomic::Acquire(entry), front_end) == 0) return;
  }
}
