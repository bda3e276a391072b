#pragma once

#include <span>

#include "app/recorder/thread.h"
#include "runtimes/litert/abi.h"

namespace opmeter::hooks::tflite {

// Records the operators among the events that LiteRT's profiler holds after a run. The first event
// began at `start`.
void RecordSample(recorder::Recording& recording, const recorder::RunContext& run, wire::Word start,
                  std::span<const litert::abi::Event> events);

}  // namespace opmeter::hooks::tflite
