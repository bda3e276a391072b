#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>

#include "measure/progress.h"
#include "measure/target/connection.h"

namespace opmeter {

struct TargetOptions {
  // A link that stays silent for this long is lost. This machine's own agent has no such limit.
  Nanos patience = std::chrono::minutes(1);
  ProgressReport progress = [](std::string_view, double) {};  // Of sending files.
  Connection::Complaint on_complaint = [](std::string_view) {};
};

// A machine that runs models, as the desk reaches it: through the streams of an agent.
class Target {
 public:
  // It is given each message with the place of its request. The message has passed IsSound.
  using Listener = std::function<void(std::size_t place, agent::Reply message)>;

  static Result<std::shared_ptr<Target>> Connect(const Place& place, TargetOptions options);
  Target(Place place, TargetOptions options, std::unique_ptr<Connection> link)
      : place_(std::move(place)), options_(std::move(options)), connection_(std::move(link)) {}

  const agent::MachineFacts& machine() const { return machine_; }
  const std::string& name() const { return place_.name; }  // Empty for this machine.
  // Whether a path on the desk is the same file for the agent.
  bool is_local() const { return place_.kind == Place::kLocal; }
  const ProgressReport& progress() const { return options_.progress; }

  // An error once the link is lost or the user has stopped the command. Every request then fails.
  Status CheckLink() const;
  // Call it when there is a result to lose. A signal such as Ctrl-C then ends the link, and leaves
  // the command to report that result.
  void StopGentlyOnSignal();

  template <typename Request>
  Result<typename Request::Reply> Ask(Request request) {
    agent::Requests requests;
    requests.emplace_back(std::move(request));
    agent::Reply reply;
    OPMETER_TRY(Exchange(requests, [&](std::size_t, agent::Reply one) { reply = std::move(one); }));
    if (const auto* failure = std::get_if<agent::Failure>(&reply))
      return Status(failure->code, failure->origin, failure->message);
    auto* const wanted = std::get_if<typename Request::Reply>(&reply);
    OPMETER_CHECK(wanted != nullptr);
    return std::move(*wanted);
  }
  // An error is that of CheckLink. The agent's own refusal is a reply, and is the last one.
  // `on_wait` is called several times a second, and may be empty.
  Status Exchange(const agent::Requests& requests, const Listener& listener,
                  std::function<void()> on_wait = {});

  // Sends those of the inputs, by hash, that the agent does not hold yet.
  Status HoldInputs(const std::map<std::uint64_t, const std::vector<Tensor>*>& inputs);

  // The agent keeps the model with this hash for as long as the result lives.
  std::shared_ptr<const void> UseModel(std::uint64_t hash);
  std::vector<std::uint64_t> ModelsInUse() const;

  // A number for agent::Load's cache that has not been used.
  std::uint32_t NewCache() { return ++caches_; }

 private:
  Status Lose();

  Place place_;
  TargetOptions options_;
  std::unique_ptr<Connection> connection_;
  Cleanup stop_gently_;
  std::string loss_;  // Why the link was lost.
  agent::MachineFacts machine_;
  std::set<std::uint64_t> held_inputs_;
  std::uint64_t held_bytes_ = 0;
  std::map<std::uint64_t, std::weak_ptr<const void>> models_;
  std::uint32_t caches_ = 0;
};

}  // namespace opmeter
