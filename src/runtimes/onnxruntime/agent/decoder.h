#pragma once

#include "runtimes/onnxruntime/agent/session.h"

namespace opmeter::onnxruntime {

// A session that takes the inputs in runtimes/steps.h, and carries the cache as an app would.
std::unique_ptr<OrtSession> MakeDecoderSession(LoadedModel model, Decoder decoder);

}  // namespace opmeter::onnxruntime
