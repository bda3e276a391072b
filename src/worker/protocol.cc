#include "worker/protocol.h"

#include <sys/socket.h>

#include <cereal/archives/binary.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <cerrno>
#include <sstream>

// The name `serialize` is cereal's.
// NOLINTBEGIN(readability-identifier-naming)
namespace opmeter {

template <typename Archive>
void serialize(Archive& archive, Dimension& value) {
  archive(value.size, value.name);
}
template <typename Archive>
void serialize(Archive& archive, TensorSpec& value) {
  archive(value.name, value.type, value.dimensions, value.tensor);
}
template <typename Archive>
void serialize(Archive& archive, Tensor& value) {
  archive(value.name, value.type, value.shape, value.bytes, value.strings);
}
template <typename Archive>
void serialize(Archive& archive, TraceEvent& value) {
  archive(value.tag, value.type, value.start, value.duration, value.node, value.subgraph);
}
template <typename Archive>
void serialize(Archive& archive, TracedRun& value) {
  archive(value.duration, value.events, value.overflowed);
}
template <typename Archive>
void serialize(Archive& archive, SessionConfig& value) {
  archive(value.runtime, value.library, value.model, value.signature, value.output_names,
          value.threads, value.backend, value.backend_options, value.custom_op_libraries,
          value.optimisation, value.profile_folder, value.is_ort_format, value.backend_library,
          value.entries, value.graph_file, value.xnnpack, value.feeds, value.fetches, value.tags,
          value.config_proto, value.cache_folder);
}
template <typename Archive>
void serialize(Archive& archive, BackendFacts& value) {
  archive(value.name, value.device);
}

namespace worker {

template <typename Archive>
void serialize(Archive& /*archive*/, Done& /*value*/) {}
template <typename Archive>
void serialize(Archive& /*archive*/, StillRunning& /*value*/) {}
template <typename Archive>
void serialize(Archive& /*archive*/, EndProfiling& /*value*/) {}
template <typename Archive>
void serialize(Archive& archive, Failure& value) {
  archive(value.code, value.origin, value.message);
}
template <typename Archive>
void serialize(Archive& /*archive*/, GiveOutputs& /*value*/) {}
template <typename Archive>
void serialize(Archive& archive, Outputs& value) {
  archive(value.tensors);
}
template <typename Archive>
void serialize(Archive& archive, Trace& value) {
  archive(value.runs);
}
template <typename Archive>
void serialize(Archive& archive, RuntimeFacts& value) {
  archive(value.version, value.backends);
}
template <typename Archive>
void serialize(Archive& archive, Describe& value) {
  archive(value.runtime, value.library);
}
template <typename Archive>
void serialize(Archive& archive, Loaded& value) {
  archive(value.runtime_version, value.inputs, value.load_time, value.threads_started,
          value.profiles_single_runs, value.backend);
}
template <typename Archive>
void serialize(Archive& archive, Load& value) {
  archive(value.config);
}
template <typename Archive>
void serialize(Archive& archive, SetInputs& value) {
  archive(value.inputs);
}
template <typename Archive>
void serialize(Archive& archive, Timings& value) {
  archive(value.latencies, value.cpu_time, value.wall_time);
}
template <typename Archive>
void serialize(Archive& archive, RunMany& value) {
  archive(value.runs, value.time, value.callers, value.lead_in);
}
template <typename Archive>
void serialize(Archive& archive, Pin& value) {
  archive(value.first_core);
}
template <typename Archive>
void serialize(Archive& archive, ProfileMany& value) {
  archive(value.rounds, value.time);
}

}  // namespace worker
}  // namespace opmeter
// NOLINTEND(readability-identifier-naming)

namespace opmeter::worker {
namespace {

// Moves all of the bytes with `step`, which is send or recv.
bool Transfer(auto* bytes, std::size_t size, auto step) {
  while (size > 0) {
    const ssize_t moved = step(bytes, size);
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) return false;
    bytes += moved;
    size -= moved;
  }
  return true;
}

Status Gone() { return {Code::kCrashed, Origin::kSystem, "the other process has gone"}; }

// A message is its length, then cereal's bytes.
template <typename Message>
Status SendMessage(int socket, const Message& message) {
  std::ostringstream stream;
  cereal::BinaryOutputArchive{stream}(message);
  const std::string bytes = std::move(stream).str();
  const std::size_t size = bytes.size();
  const auto step = [&](const char* from, std::size_t count) {
    return send(socket, from, count, MSG_NOSIGNAL);
  };
  const bool sent = Transfer(reinterpret_cast<const char*>(&size), sizeof size, step) &&
                    Transfer(bytes.data(), size, step);
  return sent ? Status() : Gone();
}

template <typename Message>
Result<Message> ReceiveMessage(int socket) {
  const auto step = [&](char* into, std::size_t count) { return recv(socket, into, count, 0); };
  std::size_t size = 0;
  if (!Transfer(reinterpret_cast<char*>(&size), sizeof size, step)) return Gone();
  std::string bytes(size, '\0');
  if (!Transfer(bytes.data(), size, step)) return Gone();
  std::istringstream stream(std::move(bytes));
  Message message;
  cereal::BinaryInputArchive{stream}(message);
  return message;
}

}  // namespace

Status Send(int socket, const Request& request) { return SendMessage(socket, request); }
Status Send(int socket, const Reply& reply) { return SendMessage(socket, reply); }
Result<Request> ReceiveRequest(int socket) { return ReceiveMessage<Request>(socket); }
Result<Reply> ReceiveReply(int socket) { return ReceiveMessage<Reply>(socket); }

}  // namespace opmeter::worker
