#pragma once

#include <cstdint>

#include "base/json_writer.h"
#include "opmeter/telemetry.h"

// Telemetry as JSON, for both of the built-in providers.
namespace opmeter::telemetry {

// The keys that every line has.
void WriteStart(const char* event, std::uint32_t session_id, JsonWriter& json);

void Write(const opmeter_model_info& model, JsonWriter& json);
void Write(const opmeter_device& device, JsonWriter& json);
void Write(const opmeter_error& error, JsonWriter& json);

}  // namespace opmeter::telemetry
