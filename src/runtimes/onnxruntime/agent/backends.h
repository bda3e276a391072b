#pragma once

#include <string>
#include <vector>

#include "runtimes/onnxruntime/agent/library.h"
#include "runtimes/session.h"

// Execution providers, under the names that --backend takes: "cuda" for CUDAExecutionProvider.
namespace opmeter::onnxruntime {

Result<std::vector<std::string>> BuiltInBackends(const Library& library);

// Puts the configured backend, built in or a plugin, ahead of the CPU.
Result<BackendFacts> AppendBackend(const Library& library, const Options& given, const Site& site,
                                   abi::Options* options);

// The name of the GPU that the configured backend uses, if that is one of NVIDIA's. Otherwise
// empty.
std::string NvidiaDeviceOf(const Options& given);

}  // namespace opmeter::onnxruntime
