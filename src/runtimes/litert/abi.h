#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtimes/function.h"

// The part of LiteRT's C API that opmeter calls, as it is from version 2.2.
namespace opmeter::litert::abi {

struct Accelerator;
struct Buffer;
struct CompiledModel;
struct Environment;
struct Model;
struct OpaqueOptions;
struct Options;
struct Profiler;
struct Requirements;
struct Signature;
struct Tensor;

using Error = int;  // 0 is success.
using Index = std::size_t;
using Text = const char*;

inline constexpr Error kOutOfMemory = 2;
inline constexpr int kCpu = 1;
inline constexpr int kGpu = 2;
inline constexpr int kLockToRead = 0;
inline constexpr int kLockToWrite = 1;
inline constexpr std::size_t kMaxRank = 8;
inline constexpr int kProfilerCapacity = 512 * 1024;

struct Layout {
  std::uint32_t rank : 7;
  std::uint32_t has_strides : 1;
  std::array<std::int32_t, kMaxRank> sizes;
  std::array<std::uint32_t, kMaxRank> strides;
};

struct TensorType {
  int element;
  Layout layout;
};
static_assert(sizeof(TensorType) == 72);

struct EnvironmentOption {
  static constexpr int kLibraryFolder = 22;
  static constexpr int kAccelerators = 24;
  static constexpr std::int64_t kInteger = 2;
  static constexpr std::int64_t kText = 8;

  int tag;
  std::int64_t type;
  std::intptr_t value;
};

struct Event {
  Text tag;
  int type;
  std::uint64_t start_us;
  std::uint64_t duration_us;
  std::array<std::size_t, 6> memory;
  std::int64_t node;
  std::int64_t subgraph;
  int source;
};

using opmeter::Function;

// The library does not give its version. This is the first function that 2.2 added.
inline constexpr Text kMarkOfOldestVersion = "LiteRtGetCompiledModelEnvironment";

inline constexpr Function<Error(int count, const EnvironmentOption*, Environment**)>
    kCreateEnvironment{"LiteRtCreateEnvironment"};
inline constexpr Function<void(Environment*)> kDestroyEnvironment{"LiteRtDestroyEnvironment"};
inline constexpr Function<Error(Environment*, Index*)> kGetNumAccelerators{
    "LiteRtGetNumAccelerators"};
inline constexpr Function<Error(Environment*, Index, Accelerator**)> kGetAccelerator{
    "LiteRtGetAccelerator"};
inline constexpr Function<Error(Accelerator*, Text*)> kGetAcceleratorName{
    "LiteRtGetAcceleratorName"};

inline constexpr Function<Error(Environment*, Text path, Model**)> kCreateModelFromFile{
    "LiteRtCreateModelFromFile"};
inline constexpr Function<void(Model*)> kDestroyModel{"LiteRtDestroyModel"};
inline constexpr Function<Error(Model*, Index, Signature**)> kGetModelSignature{
    "LiteRtGetModelSignature"};
inline constexpr Function<Error(Signature*, Text*)> kGetSignatureKey{"LiteRtGetSignatureKey"};
inline constexpr Function<Error(Tensor*, Text*)> kGetTensorName{"LiteRtGetTensorName"};
inline constexpr Function<Error(Tensor*, TensorType*)> kGetRankedTensorType{
    "LiteRtGetRankedTensorType"};

inline constexpr Function<Error(Options**)> kCreateOptions{"LiteRtCreateOptions"};
inline constexpr Function<void(Options*)> kDestroyOptions{"LiteRtDestroyOptions"};
inline constexpr Function<Error(Options*, int)> kSetOptionsHardwareAccelerators{
    "LiteRtSetOptionsHardwareAccelerators"};
inline constexpr Function<Error(Text name, void* toml, void (*free)(void*), OpaqueOptions**)>
    kCreateOpaqueOptions{"LiteRtCreateOpaqueOptions"};
inline constexpr Function<Error(Options*, OpaqueOptions*)> kAddOpaqueOptions{
    "LiteRtAddOpaqueOptions"};

inline constexpr Function<Error(Environment*, Model*, Options*, CompiledModel**)>
    kCreateCompiledModel{"LiteRtCreateCompiledModel"};
inline constexpr Function<void(CompiledModel*)> kDestroyCompiledModel{"LiteRtDestroyCompiledModel"};
inline constexpr Function<Error(CompiledModel*, Index signature, Index, const int* sizes,
                                Index rank)>
    kCompiledModelResizeInputTensor{"LiteRtCompiledModelResizeInputTensor"};
inline constexpr Function<Error(CompiledModel*, Index signature, Index, Layout*, bool allocate)>
    kGetCompiledModelOutputTensorLayouts{"LiteRtGetCompiledModelOutputTensorLayouts"};
inline constexpr Function<Error(CompiledModel*, Index signature, Index, Buffer** inputs, Index,
                                Buffer** outputs)>
    kRunCompiledModel{"LiteRtRunCompiledModel"};

inline constexpr Function<Error(const TensorType*, void* bytes, Index size, void (*free)(void*),
                                Buffer**)>
    kCreateTensorBufferFromHostMemory{"LiteRtCreateTensorBufferFromHostMemory"};
inline constexpr Function<Error(Environment*, const TensorType*, Requirements*, Buffer**)>
    kCreateManagedTensorBufferFromRequirements{"LiteRtCreateManagedTensorBufferFromRequirements"};
inline constexpr Function<Error(Requirements*, Index*)> kGetTensorBufferRequirementsBufferSize{
    "LiteRtGetTensorBufferRequirementsBufferSize"};
inline constexpr Function<void(Buffer*)> kDestroyTensorBuffer{"LiteRtDestroyTensorBuffer"};
inline constexpr Function<Error(Buffer*, void** bytes, int mode)> kLockTensorBuffer{
    "LiteRtLockTensorBuffer"};
inline constexpr Function<Error(Buffer*)> kUnlockTensorBuffer{"LiteRtUnlockTensorBuffer"};

inline constexpr Function<Error(CompiledModel*, Profiler**)> kCompiledModelGetProfiler{
    "LiteRtCompiledModelGetProfiler"};
inline constexpr Function<Error(Profiler*)> kStartProfiler{"LiteRtStartProfiler"};
inline constexpr Function<Error(Profiler*)> kStopProfiler{"LiteRtStopProfiler"};
inline constexpr Function<Error(Profiler*, int*)> kGetNumProfilerEvents{
    "LiteRtGetNumProfilerEvents"};
inline constexpr Function<Error(Profiler*, int, Event*)> kGetProfilerEvents{
    "LiteRtGetProfilerEvents"};

// Inputs and outputs each have these.
struct Side {
  Function<Error(Signature*, Index*)> count;
  Function<Error(Signature*, Index, Text*)> name;
  Function<Error(Signature*, Index, Tensor**)> tensor;
  Function<Error(CompiledModel*, Index signature, Index, Requirements**)> requirements;
};
inline constexpr Side kInputs{{"LiteRtGetNumSignatureInputs"},
                              {"LiteRtGetSignatureInputName"},
                              {"LiteRtGetSignatureInputTensorByIndex"},
                              {"LiteRtGetCompiledModelInputBufferRequirements"}};
inline constexpr Side kOutputs{{"LiteRtGetNumSignatureOutputs"},
                               {"LiteRtGetSignatureOutputName"},
                               {"LiteRtGetSignatureOutputTensorByIndex"},
                               {"LiteRtGetCompiledModelOutputBufferRequirements"}};

}  // namespace opmeter::litert::abi
