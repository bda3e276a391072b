#pragma once

#include <memory>

#include "runtimes/onnxruntime/library.h"
#include "runtimes/session.h"

namespace opmeter::onnxruntime {

Result<std::unique_ptr<Session>> OpenSession(const Library& library, const SessionConfig& config);

}  // namespace opmeter::onnxruntime
