#pragma once

#include "measure/setup.h"

namespace opmeter {

struct FirstRun {
  Inputs inputs;
  agent::Timings timings;
};

// Makes the inputs, gives them to the worker, and runs once. An error leads with its cause, and
// then says what to change, for which other sizes may be tried.
Result<FirstRun> RunFirst(const Setup& setup, LoadedWorker& side, InputRequest request);

}  // namespace opmeter
