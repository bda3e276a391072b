#include "agent/protocol.h"

#include <algorithm>
#include <array>
#include <cereal/archives/portable_binary.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <filesystem>
#include <istream>
#include <streambuf>

#include "base/os_children.h"

// The name `serialize` is cereal's. The binding fails to compile unless it lists every field.
// NOLINTBEGIN(readability-identifier-naming,bugprone-macro-parentheses)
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
               is_confined, state_folder)
OPMETER_FIELDS(RuntimeLocation, library, found_in, version, plugins, library_folders)
OPMETER_FIELDS(BackendFacts, name, device, unused_instructions, idle_call, defaults)
OPMETER_FIELDS(Roof, threads, instructions, flops_per_second, bytes_per_second)
OPMETER_FIELDS(Conditions, usable_cores, core_quota, wall, throttled, queued, stolen)

namespace agent {

void serialize(auto& /*archive*/, Empty auto& /*message*/) {}
OPMETER_FIELDS(Failure, code, origin, message, ended_worker)
OPMETER_FIELDS(RuntimeFacts, version, backends)
OPMETER_FIELDS(Describe, runtime, library)
OPMETER_FIELDS(Loaded, runtime_version, inputs, load_time, threads_started, threads,
               profiles_single_runs, backend, executed_graph)
OPMETER_FIELDS(Stored, hash, name)
OPMETER_FIELDS(Load, config, stored, can_profile, saves_graph, cache, site)
OPMETER_FIELDS(SetInputs, inputs)
OPMETER_FIELDS(Timings, latencies, cpu_time, wall_time)
OPMETER_FIELDS(RunMany, runs, time, callers, lead_in)
OPMETER_FIELDS(ProfileMany, rounds, time)
OPMETER_FIELDS(Profiles, runs, file)
OPMETER_FIELDS(Outputs, tensors)
OPMETER_FIELDS(Pin, first_core)
OPMETER_FIELDS(Tokens, ids)
OPMETER_FIELDS(Tokenise, text)
OPMETER_FIELDS(MachineFacts, description, cores, has_int8_dot_products)
OPMETER_FIELDS(Locate, runtime, given)
OPMETER_FIELDS(StoreFile, file, bytes)
OPMETER_FIELDS(WorkerId, number)
OPMETER_FIELDS(StartWorker, timeout, library_folders)
OPMETER_FIELDS(AskWorker, worker, request)
OPMETER_FIELDS(PauseWorker, worker)
OPMETER_FIELDS(Counters, conditions, peak_memory_bytes)
OPMETER_FIELDS(ReadCounters, worker)
OPMETER_FIELDS(StopWorker, worker)
OPMETER_FIELDS(KnownRoof, roof, was_disturbed, is_recent, is_due)
OPMETER_FIELDS(GiveRoof, threads, measures)
OPMETER_FIELDS(Printed, text)

}  // namespace agent
}  // namespace opmeter
// NOLINTEND(readability-identifier-naming,bugprone-macro-parentheses)

namespace opmeter::agent {
namespace {

constexpr std::string_view kGreeting = "opmeter-agent ";

Status Gone() { return {Code::kCrashed, Origin::kSystem, "the other process has gone"}; }

}  // namespace

// Messages go straight through it, so a large tensor is not copied on its way.
class Channel::Buffer : public std::streambuf {
 public:
  Buffer(int input, int output) : input_(input), output_(output) {
    setp(unsent_.data(), unsent_.data() + unsent_.size());
  }

 private:
  int_type underflow() override {
    const std::size_t size = os::ReadSome(input_, unread_);
    setg(unread_.data(), unread_.data(), unread_.data() + size);
    return size == 0 ? traits_type::eof() : traits_type::to_int_type(unread_[0]);
  }

  int_type overflow(int_type next) override {
    return sync() == 0 ? sputc(traits_type::to_char_type(next)) : traits_type::eof();
  }

  int sync() override {
    std::span<const char> rest(pbase(), pptr());
    setp(pbase(), epptr());
    while (!rest.empty()) {
      const std::size_t size = os::WriteSome(output_, rest);
      if (size == 0) return -1;
      rest = rest.subspan(size);
    }
    return 0;
  }

  int input_;
  int output_;
  std::array<char, 65536> unread_{};
  std::array<char, 65536> unsent_{};
};

Status CheckIsInside(const std::string& name) {
  const std::filesystem::path path = std::filesystem::path(name).lexically_normal();
  if (!path.has_root_path() && std::ranges::count(path, "..") == 0) return {};
  return BadInput(name + " is outside the model's folder, and cannot be sent");
}

Channel::Channel(int input, int output) : buffer_(std::make_unique<Buffer>(input, output)) {}
Channel::~Channel() = default;

bool Channel::has_unread() const { return buffer_->in_avail() > 0; }

Status Channel::Greet() {
  return std::ostream(buffer_.get()) << kGreeting << kProtocolVersion << '\n'
                                     << std::flush
             ? Status()
             : Gone();
}

Status Channel::ExpectGreeting() {
  std::array<char, 80> bytes{};
  std::istream(buffer_.get()).getline(bytes.data(), bytes.size());
  const std::string line = bytes.data();
  const std::string version = std::to_string(kProtocolVersion);
  if (line.empty()) return BadInput("it ended before an agent answered");
  if (!line.starts_with(kGreeting))
    return BadInput("it printed \"" + line + "\" in place of opmeter-agent's greeting");
  if (line.substr(kGreeting.size()) == version) return {};
  return Unsupported("its agent speaks version " + line.substr(kGreeting.size()) +
                     " of the protocol, and this opmeter version " + version +
                     "; install the same release of opmeter on both sides");
}

template <typename Message>
Status Channel::Send(const Message& message) {
  try {
    std::ostream stream(buffer_.get());
    cereal::PortableBinaryOutputArchive{stream}(message);
    return stream.flush() ? Status() : Gone();
  } catch (const cereal::Exception&) {
    return Gone();
  }
}

template <typename Message>
Result<Message> Channel::Receive() {
  try {
    std::istream stream(buffer_.get());
    Message message;
    cereal::PortableBinaryInputArchive{stream}(message);
    return message;
  } catch (const std::exception&) {
    // Stray bytes can also read as a size that cannot be allocated.
    return Gone();
  }
}

template Status Channel::Send(const Request&);
template Status Channel::Send(const WorkerRequest&);
template Status Channel::Send(const Reply&);
template Result<Request> Channel::Receive();
template Result<WorkerRequest> Channel::Receive();
template Result<Reply> Channel::Receive();

}  // namespace opmeter::agent
