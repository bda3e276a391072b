#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <thread>

#include "agent/protocol/channel.h"
#include "base/descriptor.h"
#include "core/io/cleanup.h"
#include "measure/target/place.h"

namespace opmeter {

// The process whose standard streams lead to an agent. When the link ends, the end of its input
// tells the agent to end its workers and to remove its files.
class Connection {
 public:
  using Complaint = std::function<void(std::string_view line)>;

  // `on_complaint` is called on another thread, with each line of the command's standard error.
  static Result<std::unique_ptr<Connection>> Open(const Place& place, Complaint on_complaint);
  Connection(Descriptor socket, Descriptor errors, int process, Complaint on_complaint);

  agent::Channel& channel() { return channel_; }
  // From any thread. A call that waits on the channel then fails.
  void HangUp() const;
  // For a link that no longer answers, whose command would not end by itself.
  void GiveUp() { is_dead_ = true; }
  // Gives the command's exit status, or nothing if a signal has ended it.
  std::optional<int> End();

 private:
  Descriptor socket_;
  agent::Channel channel_;
  std::atomic<bool> is_dead_ = false;
  int wait_status_ = 0;
  std::jthread listener_;  // Declared before `end_`, so that it hears the command's last words.
  Cleanup end_;
};

}  // namespace opmeter
