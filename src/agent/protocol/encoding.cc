#include "agent/protocol/encoding.h"

#include <algorithm>
#include <bit>
#include <cereal/cereal.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>
#include <filesystem>

// The names `serialize`, `load` and `save` are cereal's.
// NOLINTBEGIN(readability-identifier-naming,bugprone-macro-parentheses)
namespace opmeter::agent {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are sent as they lie in memory");

// The protocol has archives of its own, since cereal's allocate whatever size a message claims, and
// take any byte for a bool.
class WireWriter : public cereal::OutputArchive<WireWriter> {
 public:
  explicit WireWriter(std::streambuf& bytes) : OutputArchive(this), bytes_(bytes) {}

  void Write(const void* data, std::size_t size) {
    const auto count = static_cast<std::streamsize>(size);
    if (bytes_.sputn(static_cast<const char*>(data), count) != count)
      throw cereal::Exception("the stream has ended");
  }

 private:
  std::streambuf& bytes_;
};

class WireReader : public cereal::InputArchive<WireReader> {
 public:
  WireReader(std::streambuf& bytes, bool trusts_sizes)
      : InputArchive(this), bytes_(bytes), trusts_sizes_(trusts_sizes) {}

  bool trusts_sizes() const { return trusts_sizes_; }

  void Read(void* data, std::size_t size) {
    const auto count = static_cast<std::streamsize>(size);
    if (bytes_.sgetn(static_cast<char*>(data), count) != count)
      throw cereal::Exception("the stream has ended");
  }

 private:
  std::streambuf& bytes_;
  bool trusts_sizes_;
};

template <typename T>
concept Number = std::is_arithmetic_v<T>;

void save(WireWriter& archive, const Number auto& number) { archive.Write(&number, sizeof number); }

template <Number T>
void load(WireReader& archive, T& number) {
  std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T> sent{};
  archive.Read(&sent, sizeof sent);
  number = static_cast<T>(sent);
}

template <typename T>
void serialize(auto& archive, cereal::NameValuePair<T>& named) {
  archive(named.value);
}

template <typename T>
void serialize(auto& archive, cereal::SizeTag<T>& tag) {
  archive(tag.size);
}

void save(WireWriter& archive, const std::string& text) {
  archive(std::uint64_t{text.size()});
  archive.Write(text.data(), text.size());
}

// Unless its size is trusted, a string or a vector grows only as its bytes arrive.
void load(WireReader& archive, std::string& text) {
  constexpr std::uint64_t kStep = 1 << 20;
  std::uint64_t size = 0;
  archive(size);
  if (archive.trusts_sizes()) text.reserve(size);
  for (text.clear(); text.size() < size;) {
    const std::size_t start = text.size();
    text.resize(start + std::min(size - start, kStep));
    archive.Read(text.data() + start, text.size() - start);
  }
}

template <typename T>
void save(WireWriter& archive, const std::vector<T>& items) {
  archive(std::uint64_t{items.size()});
  for (const T& item : items) archive(item);
}

template <typename T>
void load(WireReader& archive, std::vector<T>& items) {
  std::uint64_t size = 0;
  archive(size);
  for (items.clear(); items.size() < size;) archive(items.emplace_back());
}

}  // namespace
}  // namespace opmeter::agent

CEREAL_SETUP_ARCHIVE_TRAITS(opmeter::agent::WireReader, opmeter::agent::WireWriter)

// The binding fails to compile unless it lists every field.
#define OPMETER_FIELDS(Type, ...)               \
  void serialize(auto& archive, Type& object) { \
    auto& [__VA_ARGS__] = object;               \
    archive(__VA_ARGS__);                       \
  }

namespace opmeter {

template <typename T>
concept Empty = std::is_empty_v<T>;

OPMETER_FIELDS(Dimension, size, name)
OPMETER_FIELDS(TensorSpec, name, type, dimensions, tensor)
OPMETER_FIELDS(Tensor, name, type, shape, bytes, strings)
OPMETER_FIELDS(TraceEvent, tag, type, start, duration, node, subgraph)
OPMETER_FIELDS(TracedTensor, type, shape, bytes)
OPMETER_FIELDS(TracedNode, name, type, backend, inputs, output)
OPMETER_FIELDS(TracedRun, duration, events, overflowed, new_nodes)
OPMETER_FIELDS(DecoderInput, name, role, type, shape, length_axis, output)
OPMETER_FIELDS(Decoder, vocabulary, longest_context, encoder_length, prefills, decodes, partner,
               inputs, logits, can_share_cache, shares_cache)
OPMETER_FIELDS(CacheFacts, bytes, is_in_place, can_be_in_place)
OPMETER_FIELDS(Options, values)
OPMETER_FIELDS(SessionConfig, runtime, model, options, feeds, fetches, decoder)
OPMETER_FIELDS(Site, model, profile_folder, graph_file, cache_folder, cores, physical_cores,
               is_confined, state_folder, frees_at_once)
OPMETER_FIELDS(RuntimeLocation, library, found_in, version, plugins, library_folders)
OPMETER_FIELDS(BackendFacts, name, device, unused_instructions, idle_call, defaults)
OPMETER_FIELDS(FlowTensor, key, name, shape, bytes, is_result, is_gathered)
OPMETER_FIELDS(FlowStep, node, reads, writes, is_view, may_overwrite, writes_from_start, depth,
               starts_call)
OPMETER_FIELDS(LiveTensor, tensor, node, shape, bytes)
OPMETER_FIELDS(LiveBytes, node, bytes)
OPMETER_FIELDS(Activations, peak, live_at_peak, over_run)
OPMETER_FIELDS(MemoryProfile, load_peak, run_peak, code, mapped_model, held_for_runs,
               needed_by_runs, weight_copies, runtime_heap, arena_in_use, weights, cache,
               activations)
OPMETER_FIELDS(Roof, threads, instructions, flops_per_second, bytes_per_second)
OPMETER_FIELDS(ProcessorState, governor, celsius, slowed_by, slowdowns)
OPMETER_FIELDS(Conditions, usable_cores, core_quota, wall, throttled, queued, stolen)

namespace agent {

void serialize(auto& /*archive*/, Empty auto& /*message*/) {}
OPMETER_FIELDS(Failure, code, origin, message, ended_worker)
OPMETER_FIELDS(RuntimeFacts, version, backends)
OPMETER_FIELDS(Describe, runtime, library)
OPMETER_FIELDS(Loaded, runtime_version, inputs, load_time, threads_started, threads,
               profiles_single_runs, backend, executed_graph)
OPMETER_FIELDS(Stored, hash, name)
OPMETER_FIELDS(Load, config, stored, can_profile, saves_graph, has_many_callers, is_weighed,
               frees_at_once, cache, site)
OPMETER_FIELDS(SetInputs, inputs, runs)
OPMETER_FIELDS(Timings, latencies, cpu_time, wall_time)
OPMETER_FIELDS(RunMany, runs, time, callers, lead_in, fewest)
OPMETER_FIELDS(ProfileMany, runs, time, fewest)
OPMETER_FIELDS(Profiles, runs, files)
OPMETER_FIELDS(Outputs, tensors)
OPMETER_FIELDS(Pin, first_core)
OPMETER_FIELDS(Tokens, ids)
OPMETER_FIELDS(Tokenise, text)
OPMETER_FIELDS(Flow, steps)
OPMETER_FIELDS(MachineFacts, description, cores, has_int8_dot_products, available_memory, processor,
               cpu_time_step)
OPMETER_FIELDS(Hello, patience)
OPMETER_FIELDS(Locate, runtime, given)
OPMETER_FIELDS(Found, is_there)
OPMETER_FIELDS(FindModel, hash, sizes, in_use)
OPMETER_FIELDS(StoreFile, name, bytes)
OPMETER_FIELDS(HoldInputs, hash, tensors)
OPMETER_FIELDS(WorkerId, number)
OPMETER_FIELDS(StartWorker, timeout, library_folders)
OPMETER_FIELDS(AskWorker, worker, request)
OPMETER_FIELDS(UseInputs, worker, hash)
OPMETER_FIELDS(RunEach, worker, inputs)
OPMETER_FIELDS(Budget, warmup, runs, time)
OPMETER_FIELDS(MeasureLatency, worker, budget, first_run, cycle)
OPMETER_FIELDS(PauseWorker, worker)
OPMETER_FIELDS(Counters, conditions, peak_memory_bytes, processor)
OPMETER_FIELDS(ReadCounters, worker)
OPMETER_FIELDS(StopWorker, worker)
OPMETER_FIELDS(KnownRoof, roof, was_disturbed, is_recent, is_due)
OPMETER_FIELDS(GiveRoof, threads, measures)
OPMETER_FIELDS(Printed, text)
OPMETER_FIELDS(Batch, timings, is_warm_up, done, peak_memory_bytes)

}  // namespace agent
}  // namespace opmeter
// NOLINTEND(readability-identifier-naming,bugprone-macro-parentheses)

namespace opmeter::agent {

Status CheckIsInside(const std::string& name) {
  const std::filesystem::path path = std::filesystem::path(name).lexically_normal();
  if (!path.has_root_path() && std::count(path.begin(), path.end(), "..") == 0) return {};
  return BadInput(name + " is outside the model's folder, and cannot be sent");
}

template <typename Message>
bool Encode(const Message& message, std::streambuf& bytes) {
  try {
    WireWriter{bytes}(kStartOfMessage, message);
    return true;
  } catch (const cereal::Exception&) {
    return false;
  }
}

template <typename Message>
std::optional<Message> Decode(std::streambuf& bytes) {
  try {
    if (bytes.sbumpc() != kStartOfMessage) return std::nullopt;
    Message message;
    // A worker hears only from its own agent, and buffers that a growing string left on its heap
    // would count in the model's memory.
    WireReader{bytes, std::is_same_v<Message, WorkerRequest>}(message);
    return message;
  } catch (const cereal::Exception&) {
    return std::nullopt;
  }
}

template bool Encode(const Requests&, std::streambuf&);
template bool Encode(const WorkerRequest&, std::streambuf&);
template bool Encode(const Reply&, std::streambuf&);
template std::optional<Requests> Decode(std::streambuf&);
template std::optional<WorkerRequest> Decode(std::streambuf&);
template std::optional<Reply> Decode(std::streambuf&);

}  // namespace opmeter::agent
