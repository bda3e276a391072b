#pragma once

#include <cstddef>

#include "base/result.h"
#include "recorder/recording.h"
#include "recorder/tracing.h"

// Which recording the process has, through starts, stops, forks and its exit.
namespace opmeter::recorder {

inline constexpr std::size_t kDefaultSize = std::size_t{4} << 20;

extern Recording* active;
// Its key, if it uses the counter and there are no sinks. Otherwise no thread's.
[[gnu::visibility("hidden")]] extern Word quick_key;

// The recording to write to, or null if nothing listens. A forked child starts its own here, and so
// does a process that has only a tracer.
Recording* Current();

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
