#pragma once

#include <cstddef>

#include "app/recorder/recording.h"
#include "app/recorder/tracing.h"
#include "base/result.h"

// Which recording the process has, through starts, stops, forks and its exit.
namespace opmeter::recorder {

inline constexpr std::size_t kDefaultSize = std::size_t{4} << 20;

extern Recording* active;
// Its key, if it uses the counter and there are no sinks. Otherwise no thread's.
[[gnu::visibility("hidden")]] extern Word quick_key;

// A forked child starts its own recording here, and so does a process that has only a tracer.
Recording* StartIfWanted();

// The recording to write to, or null if nothing listens.
inline Recording* Current() {
  Recording* const recording = atomic::Acquire(active);
  if (recording == nullptr) return StartIfWanted();
  return recording->only_for_tracers && Listeners() == 0 ? nullptr : recording;
}

// `path` may be null.
Status Start(const char* path, std::size_t size);
// To the folder in OPMETER_RECORD, from the next event, until the app starts one of its own.
void StartIfTheEnvironmentAsks();
void Stop();

// Before any event.
void SetSinks(const Sinks& chosen);

// As the library is loaded and unloaded. The function is given each recording as it begins.
void Load(void (*on_each_start)(Recording&));
void Unload();

}  // namespace opmeter::recorder
