#pragma once

#include <cstdint>

#include "app/recorder/recording.h"
#include "opmeter/telemetry.h"

// Telemetry's part of the recording. Each function does nothing if there is none.
namespace opmeter::telemetry {

void RecordLanguage(const char* name);
// Adds the front ends that were named before the recording began.
void RecordLanguagesIn(recorder::Recording& recording);

void RecordDevice(std::uint32_t session_id, const opmeter_device& device);
// It is counted for the session's model, while the recording still lists that session.
void RecordError(std::uint32_t session_id, const opmeter_error& error);

// Gives its place in the table.
std::size_t RecordSession(recorder::Recording& recording, const wire::Session& session);

}  // namespace opmeter::telemetry
