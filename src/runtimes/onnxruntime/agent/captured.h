#pragma once

#include <memory>
#include <string_view>

#include "runtimes/onnxruntime/agent/session.h"

namespace opmeter::onnxruntime {

// A session that was loaded with graph capture. Each run copies the inputs to fixed buffers on the
// device, replays the graph that was captured for their shapes, and copies the outputs back.
// `backend` is as --backend names it.
Result<std::unique_ptr<OrtSession>> MakeCapturedSession(LoadedModel model,
                                                        std::string_view backend);

}  // namespace opmeter::onnxruntime
