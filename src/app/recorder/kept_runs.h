#pragma once

#include <string_view>

#include "app/recorder/recording.h"

// The few runs of a model that are kept one by one. `shape` is empty if the run's row has it.
namespace opmeter::recorder {

// Keeps the run if it is among the slowest. True if it is the slowest of all.
bool KeepIfSlow(Recording& recording, wire::Model& model, const wire::SlowRun& run,
                std::string_view shape);

// In place of the run that is there.
void KeepAt(Recording& recording, wire::SlowRun& place, const wire::SlowRun& run,
            std::string_view shape);

}  // namespace opmeter::recorder
