#pragma once

#include "app/recorder/recording.h"

// A gauge of the machine's speed: the time of a few microseconds of fixed arithmetic, done between
// a model's runs. A comparison uses it to tell a slower model from a busier machine.
namespace opmeter::recorder {

// Call it after each run. It takes a reading for every 5 ms of the model's runs.
void FollowSpeed(const Recording& recording, wire::Model& model, Word run_nanos);

}  // namespace opmeter::recorder
