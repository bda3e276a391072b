#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtimes/function.h"

// The part of TensorFlow's C API that opmeter calls.
namespace opmeter::tensorflow::abi {

struct Devices;
struct Error;
struct Graph;
struct ImportOptions;
struct Operation;
struct OpLibrary;
struct Options;
struct Session;
struct Tensor;

using Text = const char*;

inline constexpr int kOutOfMemory = 8;  // An Error's code. 0 is success.

struct Buffer {
  const void* data = nullptr;
  std::size_t size = 0;
  void (*release)(void*, std::size_t) = nullptr;
};

// One output of a node.
struct Port {
  Operation* node = nullptr;
  int index = 0;
};

// An element of a tensor of strings.
struct String {
  std::array<std::uint64_t, 3> opaque;
};

using opmeter::Function;

inline constexpr Function<Text()> kVersion{"TF_Version"};
inline constexpr Function<OpLibrary*(Text, Error*)> kLoadLibrary{"TF_LoadLibrary"};

inline constexpr Function<Error*()> kNewStatus{"TF_NewStatus"};
inline constexpr Function<void(Error*)> kDeleteStatus{"TF_DeleteStatus"};
inline constexpr Function<int(const Error*)> kGetCode{"TF_GetCode"};
inline constexpr Function<Text(const Error*)> kMessage{"TF_Message"};

inline constexpr Function<Buffer*()> kNewBuffer{"TF_NewBuffer"};
inline constexpr Function<void(Buffer*)> kDeleteBuffer{"TF_DeleteBuffer"};

inline constexpr Function<Graph*()> kNewGraph{"TF_NewGraph"};
inline constexpr Function<void(Graph*)> kDeleteGraph{"TF_DeleteGraph"};
inline constexpr Function<ImportOptions*()> kNewImportOptions{"TF_NewImportGraphDefOptions"};
inline constexpr Function<void(ImportOptions*)> kDeleteImportOptions{
    "TF_DeleteImportGraphDefOptions"};
inline constexpr Function<void(Graph*, const Buffer*, const ImportOptions*, Error*)> kImportGraph{
    "TF_GraphImportGraphDef"};
inline constexpr Function<Operation*(Graph*, Text)> kOperationByName{"TF_GraphOperationByName"};
inline constexpr Function<int(Operation*)> kOperationNumOutputs{"TF_OperationNumOutputs"};

inline constexpr Function<Options*()> kNewOptions{"TF_NewSessionOptions"};
inline constexpr Function<void(Options*)> kDeleteOptions{"TF_DeleteSessionOptions"};
inline constexpr Function<void(Options*, const void*, std::size_t, Error*)> kSetConfig{
    "TF_SetConfig"};

inline constexpr Function<Session*(Graph*, const Options*, Error*)> kNewSession{"TF_NewSession"};
// Options, run options, folder, tags and their count, the graph to fill, the MetaGraphDef to fill.
inline constexpr Function<Session*(const Options*, const Buffer*, Text, const Text*, int, Graph*,
                                   Buffer*, Error*)>
    kLoadSavedModel{"TF_LoadSessionFromSavedModel"};
inline constexpr Function<void(Session*, Error*)> kDeleteSession{"TF_DeleteSession"};
// Run options; feeds, their values and count; fetches likewise; targets and count; RunMetadata.
using RunFunction = void(Session*, const Buffer*, const Port*, Tensor* const*, int, const Port*,
                         Tensor**, int, const Operation* const*, int, Buffer*, Error*);
inline constexpr Function<RunFunction> kRun{"TF_SessionRun"};

inline constexpr Function<Devices*(Session*, Error*)> kListDevices{"TF_SessionListDevices"};
inline constexpr Function<void(Devices*)> kDeleteDevices{"TF_DeleteDeviceList"};
inline constexpr Function<int(const Devices*)> kDeviceCount{"TF_DeviceListCount"};
inline constexpr Function<Text(const Devices*, int, Error*)> kDeviceType{"TF_DeviceListType"};

// Type, sizes, rank, bytes.
inline constexpr Function<Tensor*(int, const std::int64_t*, int, std::size_t)> kAllocateTensor{
    "TF_AllocateTensor"};
inline constexpr Function<void(Tensor*)> kDeleteTensor{"TF_DeleteTensor"};
inline constexpr Function<int(const Tensor*)> kTensorType{"TF_TensorType"};
inline constexpr Function<int(const Tensor*)> kNumDims{"TF_NumDims"};
inline constexpr Function<std::int64_t(const Tensor*, int)> kDim{"TF_Dim"};
inline constexpr Function<void*(const Tensor*)> kTensorData{"TF_TensorData"};

inline constexpr Function<void(String*)> kStringInit{"TF_StringInit"};
inline constexpr Function<void(String*, Text, std::size_t)> kStringCopy{"TF_StringCopy"};
inline constexpr Function<void(String*)> kStringDealloc{"TF_StringDealloc"};
inline constexpr Function<Text(const String*)> kStringData{"TF_StringGetDataPointer"};
inline constexpr Function<std::size_t(const String*)> kStringSize{"TF_StringGetSize"};

}  // namespace opmeter::tensorflow::abi
