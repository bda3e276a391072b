#pragma once

#include <array>

#include "runtimes/onnxruntime/abi.h"

// What the in-app hook and its plugin call, besides abi.h.
namespace opmeter::onnxruntime::abi {

struct Event;
struct Graph;
struct Metadata;
struct Subgraph;

inline constexpr Slot<Error*(int code, Text message)> kCreateStatus{0};
inline constexpr Slot<Error*(const Session*, Metadata**)> kSessionGetModelMetadata{111};
using MetadataText = Slot<Error*(const Metadata*, Allocator*, char**)>;
inline constexpr MetadataText kModelMetadataGetProducerName{112};
inline constexpr MetadataText kModelMetadataGetGraphName{113};
inline constexpr MetadataText kModelMetadataGetDomain{114};
inline constexpr Slot<Error*(const Metadata*, Allocator*, Text key, char**)> kModelMetadataLookup{
    116};
inline constexpr Slot<void(Metadata*)> kReleaseModelMetadata{118};
inline constexpr Slot<Error*(const Metadata*, Allocator*, char*** keys, std::int64_t*)>
    kModelMetadataGetKeys{123};
inline constexpr Slot<Error*(const MemoryInfo*, Text*)> kMemoryInfoGetName{71};
inline constexpr Slot<Error*(const Value*, const MemoryInfo**)> kGetTensorMemoryInfo{194};
inline constexpr Slot<Error*(const Options*, Text key, char* value, Size*)> kGetSessionConfigEntry{
    238};

// What else makes or runs a session, or bears on how it may be sampled.
struct Binding;
struct Weights;
using Done = void(void* context, Value** outputs, Size, Error*);
inline constexpr Slot<Error*(const Env*, const void*, Size, const Options*, Session**)>
    kCreateSessionFromArray{8};
inline constexpr Slot<Error*(const Options*, Options**)> kCloneSessionOptions{12};
inline constexpr Slot<Error*(Options*)> kDisableProfiling{15};
inline constexpr Slot<Error*(Session*, const RunOptions*, const Binding*)> kRunWithBinding{133};
inline constexpr Slot<void(Binding*)> kReleaseIoBinding{135};
inline constexpr Slot<Error*(Binding*, Text name, const Value*)> kBindInput{136};
inline constexpr Slot<void(Binding*)> kClearBoundInputs{141};
inline constexpr Slot<Error*(const Env*, Path path, const Options*, Weights*, Session**)>
    kCreateSessionWithWeights{168};
inline constexpr Slot<Error*(const Env*, const void*, Size, const Options*, Weights*, Session**)>
    kCreateSessionFromArrayWithWeights{169};
inline constexpr Slot<Error*(Session*, const RunOptions*, Texts input_names, const Value* const*,
                             Size, Texts output_names, Size, Value**, Done*, void* context)>
    kRunAsync{260};

// From kPluginVersion.
inline constexpr Slot<Error*(Options*, int policy)> kSetEpSelectionPolicy{305};
inline constexpr Slot<Error*(Options*, void* delegate, void* context)>
    kSetEpSelectionPolicyDelegate{306};
inline constexpr Slot<std::uint32_t(const Hardware*)> kHardwareDeviceVendorId{308};
inline constexpr Slot<Text(const Hardware*)> kHardwareDeviceVendor{309};
inline constexpr Slot<std::uint32_t(const Hardware*)> kHardwareDeviceId{310};
inline constexpr Slot<const Pairs*(const Hardware*)> kHardwareDeviceMetadata{311};
inline constexpr Slot<void* const*()> kGetEpApi{317};

inline constexpr std::uint32_t kAssignmentVersion = 24;
inline constexpr Text kRecordAssignment = "session.record_ep_graph_assignment_info";
inline constexpr Slot<Error*(const Session*, const Subgraph* const**, Size*)> kSessionGetAssignment{
    407};
inline constexpr Slot<Error*(const Subgraph*, Text*)> kSubgraphGetEpName{408};

inline constexpr std::uint32_t kShapeReferenceVersion = 24;
inline constexpr Slot<Error*(const Value*, int* type, const std::int64_t** sizes, Size* rank)>
    kGetTensorShapeReference{414};

// From kRunProfilingVersion.
inline constexpr Slot<Error*(RunOptions*)> kRunOptionsDisableProfiling{416};

// In the table that kGetEpApi gives.
struct Factory;
inline constexpr Slot<Error*(Factory*, const Hardware*, const Pairs*, const Pairs*, Device**)>
    kCreateEpDevice{0};
inline constexpr Slot<Error*(const Event*, int*)> kProfilingEventGetCategory{67};
inline constexpr Slot<Error*(const Event*, Text*)> kProfilingEventGetName{68};
inline constexpr Slot<Error*(const Event*, Text key, Text*)> kProfilingEventGetArgValue{71};
inline constexpr int kNodeCategory = 1;

// A plugin fills in these three. The runtime reads no further than their version allows.

struct Profiler {
  std::uint32_t version;
  void (*release)(Profiler*);
  Error* (*start_profiling)(Profiler*, std::int64_t);
  Error* (*start_event)(Profiler*, std::uint64_t);
  Error* (*stop_event)(Profiler*, std::uint64_t, const Event*);
  Error* (*end_profiling)(Profiler*, void* events);
};

struct Provider {
  std::uint32_t version;
  Text (*name)(const Provider*);
  Error* (*claim_nodes)(Provider*, const Graph*, void* claims);
  std::array<void*, 13> unused;
  Error* (*create_profiler)(Provider*, Profiler**);
  std::array<void*, 16> later;
};

struct Factory {
  std::uint32_t version;
  Text (*name)(const Factory*);
  Text (*vendor)(const Factory*);
  Error* (*devices)(Factory*, const Hardware* const*, Size, Device**, Size most, Size* made);
  Error* (*create_provider)(Factory*, const Hardware* const*, const Pairs* const*, Size,
                            const Options*, const void* logger, Provider**);
  void (*release_provider)(Factory*, Provider*);
  std::uint32_t (*vendor_id)(const Factory*);
  Text (*own_version)(const Factory*);
  void* unused;
  Error* (*create_allocator)(Factory*, const MemoryInfo*, const Pairs*, Allocator**);
  void (*release_allocator)(Factory*, Allocator*);
  Error* (*create_data_transfer)(Factory*, void**);
  bool (*is_stream_aware)(const Factory*);
  std::array<void*, 24> later;
};

// opmeter's plugin holds no state. The hook gives it the address of its Provider, in hexadecimal,
// as this entry of the session's options.
inline constexpr Text kPluginName = "Opmeter";
inline constexpr Text kPluginEntry = "opmeter.provider";

}  // namespace opmeter::onnxruntime::abi
