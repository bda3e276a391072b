#pragma once

#include <cstddef>
#include <cstdint>

#include "base/atomic.h"
#include "opmeter/telemetry.h"

namespace opmeter::telemetry {

inline constexpr std::size_t kMostProviders = 8;

// Holds a provider in place for as long as it lasts.
class Visit {
 public:
  explicit Visit(std::size_t place);
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit();

  // Null if the place is empty or switched off.
  const opmeter_provider* provider() const { return provider_; }

 private:
  std::size_t place_;
  const opmeter_provider* provider_ = nullptr;
};

// What every run reads.
extern int provider_count;
extern std::uint64_t report_period_ns;

inline bool HasProviders() { return atomic::Load(provider_count) != 0; }
// In a forked child, tells the providers of the new process.
void IntroduceIfForked();

template <typename Function, typename... Arguments>
void Emit(Function opmeter_provider::* event, Arguments... arguments) {
  if (!HasProviders()) return;
  IntroduceIfForked();
  for (std::size_t place = 0; place < kMostProviders; ++place) {
    const Visit visit(place);
    const opmeter_provider* const provider = visit.provider();
    if (provider != nullptr && provider->*event != nullptr)
      (provider->*event)(provider->self, arguments...);
  }
}

// An app in which no front end has named itself is using the C API.
void NameDefaultLanguage();
// Calls `visit` with each front end that has been named.
void ForEachLanguage(void* context, void (*visit)(void* context, const char* name));

// The threads that were inside providers are gone.
void ResetProvidersInChild();

}  // namespace opmeter::telemetry
