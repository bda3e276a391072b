#pragma once

#include <span>

#include "app/telemetry/inputs.h"
#include "runtimes/onnxruntime/app/api.h"

namespace opmeter::hooks::ort {

// It keeps nothing if an input is not a tensor of NumPy's numbers in the processor's memory.
void KeepInputs(const Api& api, const telemetry::WantedInputs& wanted, const char* const* names,
                std::span<const abi::Value* const> values);

}  // namespace opmeter::hooks::ort
