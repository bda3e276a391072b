#pragma once

#include "app/telemetry/session.h"
#include "runtimes/onnxruntime/app/api.h"

namespace opmeter::hooks::ort {

void DescribeOptions(const Api& api, abi::Options* options, telemetry::ModelFacts& facts);
void DescribeSession(const Api& api, const abi::Session* session, telemetry::ModelFacts& facts);

// One event for each of the session's providers. A device is named only if it can be no other.
void ReportDevices(const Api& api, const abi::Env* env, opmeter_session& session);

}  // namespace opmeter::hooks::ort
