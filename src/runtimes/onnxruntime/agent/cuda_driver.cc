#include "runtimes/onnxruntime/agent/cuda_driver.h"

#include <fmt/format.h>

#include <array>

namespace opmeter::onnxruntime {
namespace {

// Each returns 0 for success. A device's address is as wide as the host's.
constexpr Function<int(unsigned flags)> kCuInit{"cuInit"};
constexpr Function<int(int* device, int number)> kCuDeviceGet{"cuDeviceGet"};
constexpr Function<int(char* name, int size, int device)> kCuDeviceGetName{"cuDeviceGetName"};
constexpr Function<int(void* to, const void* from, std::size_t bytes)> kCuMemcpy{"cuMemcpy"};
constexpr Function<int()> kCuCtxSynchronize{"cuCtxSynchronize"};
constexpr Function<int(int code, const char** text)> kCuGetErrorString{"cuGetErrorString"};

}  // namespace

CudaDriver::CudaDriver(const SharedLibrary& file)
    : file_(file), copy_(file[kCuMemcpy]), wait_(file[kCuCtxSynchronize]) {}

Result<CudaDriver> CudaDriver::Open() {
  for (const char* name : {"libcuda.so.1", "nvcuda.dll"}) {
    const Result<SharedLibrary> file = SharedLibrary::Open(name);
    if (!file.ok()) continue;
    CudaDriver driver(*file);
    OPMETER_TRY(driver.Check((*file)[kCuInit](0)));
    return driver;
  }
  return NotFound("NVIDIA's driver was not found");
}

Result<std::string> CudaDriver::NameOf(int device) const {
  int handle = 0;
  std::array<char, 256> name{};
  OPMETER_TRY(Check(file_[kCuDeviceGet](&handle, device)));
  OPMETER_TRY(Check(file_[kCuDeviceGetName](name.data(), name.size() - 1, handle)));
  return std::string(name.data());
}

Status CudaDriver::Copy(void* to, const void* from, std::size_t bytes) const {
  return Check(copy_(to, from, bytes));
}

Status CudaDriver::Wait() const { return Check(wait_()); }

Status CudaDriver::Check(int code) const {
  if (code == 0) return {};
  const char* text = nullptr;
  file_[kCuGetErrorString](code, &text);
  return {Code::kFailed, Origin::kRuntime,
          fmt::format("CUDA error {}: {}", code, text == nullptr ? "unknown" : text)};
}

}  // namespace opmeter::onnxruntime
