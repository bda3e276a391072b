#pragma once

#include <cstdint>
#include <span>

#include "app/recorder/recording.h"
#include "opmeter/front_ends.h"

// The real inputs that `opmeter record --keep-inputs N` asks for: those of a model's slowest run,
// and a fair draw of N - 1 from all of its runs. They are written beside the recording, as
// inputs/MODEL/PROCESS-PLACE.npz and inputs/MODEL/PROCESS-slowest-NANOSECONDS.npz.
namespace opmeter::telemetry {

struct WantedInputs {
  recorder::Recording* recording = nullptr;  // Null if the run's inputs are not wanted.
  std::uint64_t content = 0;                 // The model's hash.
  std::uint64_t slowest_ns = 0;              // 0 unless the run is the slowest so far.
  std::uint32_t place = 0;                   // In the draw, from 1; or 0.
  std::uint16_t model = 0;
};

// How many inputs the environment asks for.
std::uint32_t InputsToKeep();

// Call it for each run that works. `run` lacks only its place in the draw.
WantedInputs Draw(WantedInputs run, std::uint32_t count);

void KeepInputs(const WantedInputs& wanted, std::span<const opmeter_front_tensor> tensors);

}  // namespace opmeter::telemetry
