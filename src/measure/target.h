#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string_view>

#include "agent/protocol.h"
#include "base/descriptor.h"
#include "core/io/cleanup.h"

namespace opmeter {

// What the desk does while it waits for a reply. Either function may be empty.
struct Listener {
  std::function<void()> on_wait;  // Called several times a second.
  std::function<void(std::string_view text)> on_printed;
};

// A machine that runs models, as the desk reaches it: through the streams of an agent.
class Target {
 public:
  // `place` is empty for this machine, or "exec:" and a shell command that starts an agent.
  static Result<std::shared_ptr<Target>> Connect(std::string_view place);
  Target(Descriptor socket, int process, bool is_local);

  const agent::MachineFacts& machine() const { return machine_; }
  // Whether a path on the desk is the same file for the agent.
  bool is_local() const { return is_local_; }

  template <typename Request>
  Result<typename Request::Reply> Ask(Request request) {
    OPMETER_ASSIGN(agent::Reply reply, Exchange(std::move(request), {}));
    return Expect<typename Request::Reply>(std::move(reply));
  }
  // An error means that the agent has gone. The agent's own refusal is a reply.
  Result<agent::Reply> Exchange(const agent::Request& request, const Listener& listener);

  template <typename Wanted>
  static Result<Wanted> Expect(agent::Reply reply) {
    if (const auto* failure = std::get_if<agent::Failure>(&reply))
      return Status(failure->code, failure->origin, failure->message);
    auto* const wanted = std::get_if<Wanted>(&reply);
    OPMETER_CHECK(wanted != nullptr);
    return std::move(*wanted);
  }

  // Each of these two sends a model only once.
  Result<agent::Stored> SendModel(std::string_view bytes);
  // `parts` are the model's other files and folders, relative to its own folder.
  Result<agent::Stored> SendModel(const std::filesystem::path& path,
                                  const std::vector<std::string>& parts);

  // A number for agent::Load's cache that has not been used.
  std::uint32_t NewCache() { return ++caches_; }

 private:
  using Files = std::map<std::string, std::string_view>;  // Bytes, by relative path.

  Result<std::uint64_t> SendFiles(const Files& files);

  Descriptor socket_;
  agent::Channel channel_;
  Cleanup end_agent_;
  bool is_local_;
  bool has_gone_ = false;
  agent::MachineFacts machine_;
  std::vector<std::uint64_t> sent_;
  std::uint32_t caches_ = 0;
};

}  // namespace opmeter
