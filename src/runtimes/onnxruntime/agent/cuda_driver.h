#pragma once

#include <cstddef>
#include <string>

#include "agent/shared_library.h"
#include "base/result.h"

namespace opmeter::onnxruntime {

// NVIDIA's driver, for what the runtime's C API does not offer for its built-in CUDA provider.
class CudaDriver {
 public:
  static Result<CudaDriver> Open();

  // Such as "NVIDIA H100 80GB HBM3". The number is the provider's device_id.
  Result<std::string> NameOf(int device) const;

  // These two use the device that the runtime last chose on this thread. Either pointer may be the
  // host's. A copy to the device may still be under way until Wait returns.
  Status Copy(void* to, const void* from, std::size_t bytes) const;
  Status Wait() const;

 private:
  explicit CudaDriver(const SharedLibrary& file);
  Status Check(int code) const;

  SharedLibrary file_;
  int (*copy_)(void* to, const void* from, std::size_t bytes);
  int (*wait_)();
};

}  // namespace opmeter::onnxruntime
