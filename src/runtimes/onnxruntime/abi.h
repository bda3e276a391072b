#pragma once

#include <cstddef>
#include <cstdint>

#include "base/os_path.h"

// The part of ONNX Runtime's C ABI that opmeter calls. The API is one table of function pointers
// that only grows, so a function is known by its slot. The table does not give its length: a slot
// may be read only from a library that is at least the version noted beside it.
namespace opmeter::onnxruntime::abi {

inline constexpr std::uint32_t kOldestVersion = 16;  // The "16" of 1.16.
inline constexpr std::uint32_t kPluginVersion = 22;
inline constexpr std::uint32_t kPlacesVersion = 23;
inline constexpr std::uint32_t kStatisticsVersion = 23;
inline constexpr std::uint32_t kRunProfilingVersion = 25;

struct Allocator;
struct Device;
struct Env;
struct Error;  // Null is success.
struct Hardware;
struct MemoryInfo;
struct Options;
struct Pairs;
struct ProviderOptions;
struct RunOptions;
struct Session;
struct Stream;
struct TensorInfo;
struct TypeInfo;
struct Value;

// What the library's one export, OrtGetApiBase, returns.
struct Base {
  void* const* (*table)(std::uint32_t version);  // Null for a version newer than the library.
  const char* (*version)();
};

template <typename Signature>
struct Slot {
  std::size_t index;
};

using Text = const char*;
using Path = const os::NativeChar*;  // The runtime's ORTCHAR_T.
using Texts = const char* const*;
using Size = std::size_t;

inline constexpr Slot<int(const Error*)> kGetErrorCode{1};
inline constexpr Slot<Text(const Error*)> kGetErrorMessage{2};
inline constexpr Slot<Error*(int log_level, Text log_id, Env**)> kCreateEnv{3};
inline constexpr Slot<Error*(const Env*)> kDisableTelemetryEvents{6};
inline constexpr Slot<Error*(const Env*, Path path, const Options*, Session**)> kCreateSession{7};
inline constexpr Slot<Error*(Session*, const RunOptions*, Texts input_names, const Value* const*,
                             Size, Texts output_names, Size, Value**)>
    kRun{9};
inline constexpr Slot<Error*(Options**)> kCreateSessionOptions{10};
inline constexpr Slot<Error*(Options*, Path path)> kSetOptimizedModelFilePath{11};
inline constexpr Slot<Error*(Options*, Path prefix)> kEnableProfiling{14};
inline constexpr Slot<Error*(Options*)> kDisableMemPattern{17};
inline constexpr Slot<Error*(Options*)> kDisableCpuMemArena{19};
inline constexpr Slot<Error*(Options*, int)> kSetSessionGraphOptimizationLevel{23};
inline constexpr Slot<Error*(Options*, int)> kSetIntraOpNumThreads{24};
inline constexpr Slot<Error*(const Session*, Size*)> kSessionGetInputCount{30};
inline constexpr Slot<Error*(const Session*, Size*)> kSessionGetOutputCount{31};
inline constexpr Slot<Error*(const Session*, Size, TypeInfo**)> kSessionGetInputTypeInfo{33};
inline constexpr Slot<Error*(const Session*, Size, Allocator*, char**)> kSessionGetInputName{36};
inline constexpr Slot<Error*(const Session*, Size, Allocator*, char**)> kSessionGetOutputName{37};
inline constexpr Slot<Error*(RunOptions**)> kCreateRunOptions{39};
inline constexpr Slot<Error*(Allocator*, const std::int64_t* shape, Size rank, int type, Value**)>
    kCreateTensorAsOrtValue{48};
inline constexpr Slot<Error*(const Value*, int*)> kIsTensor{50};
inline constexpr Slot<Error*(Value*, void**)> kGetTensorMutableData{51};
inline constexpr Slot<Error*(Value*, Texts, Size)> kFillStringTensor{52};
inline constexpr Slot<Error*(const Value*, Size*)> kGetStringTensorDataLength{53};
inline constexpr Slot<Error*(const Value*, void* text, Size, Size* offsets, Size)>
    kGetStringTensorContent{54};
inline constexpr Slot<Error*(const TypeInfo*, const TensorInfo**)> kCastTypeInfoToTensorInfo{55};
inline constexpr Slot<Error*(const TensorInfo*, int*)> kGetTensorElementType{60};
inline constexpr Slot<Error*(const TensorInfo*, Size*)> kGetDimensionsCount{61};
inline constexpr Slot<Error*(const TensorInfo*, std::int64_t*, Size)> kGetDimensions{62};
inline constexpr Slot<Error*(const TensorInfo*, Text*, Size)> kGetSymbolicDimensions{63};
inline constexpr Slot<Error*(const Value*, TensorInfo**)> kGetTensorTypeAndShape{65};
inline constexpr Slot<Error*(int allocator, int memory, MemoryInfo**)> kCreateCpuMemoryInfo{69};
inline constexpr Slot<Error*(Allocator*, void*)> kAllocatorFree{76};
inline constexpr Slot<Error*(Allocator**)> kGetAllocatorWithDefaultOptions{78};
inline constexpr Slot<void(Error*)> kReleaseStatus{93};
inline constexpr Slot<void(MemoryInfo*)> kReleaseMemoryInfo{94};
inline constexpr Slot<void(Session*)> kReleaseSession{95};
inline constexpr Slot<void(Value*)> kReleaseValue{96};
inline constexpr Slot<void(RunOptions*)> kReleaseRunOptions{97};
inline constexpr Slot<void(TypeInfo*)> kReleaseTypeInfo{98};
inline constexpr Slot<void(TensorInfo*)> kReleaseTensorInfo{99};
inline constexpr Slot<void(Options*)> kReleaseSessionOptions{100};
inline constexpr Slot<Error*(Session*, Allocator*, char** file)> kSessionEndProfiling{110};
inline constexpr Slot<Error*(char*** names, int* count)> kGetAvailableProviders{125};
inline constexpr Slot<Error*(char** names, int count)> kReleaseAvailableProviders{126};
inline constexpr Slot<Error*(Options*, Text key, Text value)> kAddSessionConfigEntry{130};
inline constexpr Slot<Error*(const Session*, const MemoryInfo*, Allocator**)> kCreateAllocator{131};
inline constexpr Slot<void(Allocator*)> kReleaseAllocator{132};
inline constexpr Slot<Error*(RunOptions*, Text key, Text value)> kAddRunConfigEntry{165};
inline constexpr Slot<Error*(Options*, Text name, Texts keys, Texts values, Size)>
    kAppendExecutionProvider{216};
inline constexpr Slot<void(const MemoryInfo*, int* type)> kMemoryInfoGetDeviceType{225};
inline constexpr Slot<Error*(Options*, Path path)> kRegisterCustomOpsLibrary{228};

// These providers each take their options through four calls of their own.
struct ProviderSlots {
  Slot<Error*(Options*, const ProviderOptions*)> append;
  Slot<Error*(ProviderOptions**)> create;
  Slot<Error*(ProviderOptions*, Texts keys, Texts values, Size)> update;
  Slot<void(ProviderOptions*)> release;
};
inline constexpr ProviderSlots kTensorRt{{170}, {171}, {172}, {174}};
inline constexpr ProviderSlots kCuda{{204}, {205}, {206}, {208}};
inline constexpr ProviderSlots kCann{{220}, {221}, {222}, {224}};
inline constexpr ProviderSlots kDnnl{{239}, {240}, {241}, {243}};
inline constexpr ProviderSlots kRocm{{153}, {255}, {256}, {258}};

// From kPluginVersion.
inline constexpr Slot<Error*(Env*, Text name, Path path)> kRegisterExecutionProviderLibrary{301};
inline constexpr Slot<Error*(const Env*, const Device* const**, Size*)> kGetEpDevices{303};
inline constexpr Slot<Error*(Options*, Env*, const Device* const*, Size, Texts keys, Texts values,
                             Size)>
    kAppendExecutionProviderDevices{304};
inline constexpr Slot<Text(const Device*)> kEpDeviceName{312};
inline constexpr Slot<const Pairs*(const Device*)> kEpDeviceMetadata{314};
inline constexpr Slot<const Hardware*(const Device*)> kEpDeviceHardware{316};
inline constexpr Slot<Text(const Pairs*, Text key)> kGetKeyValue{297};
inline constexpr Slot<int(const Hardware*)> kHardwareDeviceType{307};

// From kPlacesVersion.
inline constexpr Slot<Error*(const Session*, const MemoryInfo**, Size)>
    kSessionGetMemoryInfoForInputs{380};
inline constexpr Slot<Error*(const Session*, const MemoryInfo**, Size)>
    kSessionGetMemoryInfoForOutputs{381};
inline constexpr Slot<Error*(const Env*, const Value* const* from, Value* const* to, Stream*, Size)>
    kCopyTensors{386};

// From kStatisticsVersion.
inline constexpr Slot<void(Pairs*)> kReleaseKeyValuePairs{300};
inline constexpr Slot<Error*(const Allocator*, Pairs**)> kAllocatorGetStats{319};

// From kRunProfilingVersion.
inline constexpr Slot<Error*(RunOptions*, Path prefix)> kRunOptionsEnableProfiling{415};

}  // namespace opmeter::onnxruntime::abi
