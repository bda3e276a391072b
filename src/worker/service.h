#pragma once

#include <memory>
#include <optional>

#include "runtimes/onnxruntime/library.h"
#include "runtimes/session.h"
#include "worker/protocol.h"

namespace opmeter::worker {

// Carries out requests. It keeps to the first runtime that one names.
class Service {
 public:
  Reply Answer(Request request);

 private:
  Result<const onnxruntime::Library*> Runtime(const std::string& path);

  Result<RuntimeFacts> Handle(const Describe& request);
  Result<Loaded> Handle(const Load& request);
  Result<Done> Handle(SetInputs& request);
  Result<Timings> Handle(const RunMany& request);
  Result<Timings> Handle(const ProfileMany& request);
  Result<Done> Handle(const EndProfiling& request);

  std::optional<onnxruntime::Library> library_;
  std::unique_ptr<Session> session_;
};

}  // namespace opmeter::worker
