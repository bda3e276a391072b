#pragma once

#include <array>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "agent/protocol/encoding.h"

namespace opmeter::agent {

// Messages over a pair of byte streams, which it does not own. It is for one thread. Its calls
// block, and fail when the other side has gone or does not speak the protocol. Messages go straight
// through its buffers, so a large tensor is not copied on its way.
class Channel : private std::streambuf {
 public:
  enum class State : std::uint8_t { kOpen, kEnded, kSilent, kTooLarge };

  Channel(int input, int output);
  ~Channel() override;

  State state() const {
    return state_ == State::kOpen && has_failed_to_write_ ? State::kEnded : state_;
  }

  // A call fails once it has waited this long with no byte moving.
  void SetPatience(Nanos patience) { patience_ = patience; }
  // For a link that can go dead without ending. From now on a thread sends signs of life, several
  // in each span of patience, and the other side is expected to do the same.
  void KeepAlive();
  void SetLargestMessage(std::uint64_t bytes) { largest_ = bytes; }
  // The function is called several times a second while a call waits. It may be empty.
  void OnWait(std::function<void()> on_wait) { on_wait_ = std::move(on_wait); }

  // For the greetings, before any message. A long line is given in parts.
  bool Write(std::string_view bytes);
  std::optional<std::string> ReadLine();

  // A message that is held back goes out with a later one.
  template <typename Message>
  bool Send(const Message& message, bool holds_back = false) {
    const std::lock_guard lock(writing_);
    return Encode(message, *this) && (holds_back || Flush(true));
  }

  template <typename Message>
  std::optional<Message> Receive() {
    while (sgetc() == kSignOfLife) sbumpc();
    received_ = 0;
    is_in_message_ = true;
    std::optional<Message> message = Decode<Message>(*this);
    is_in_message_ = false;
    return message;
  }

  // Whether bytes have been read ahead, which waiting on the input would not show.
  bool has_unread() const { return gptr() < egptr(); }
  // For a side that expects no message: whether the other side is still there. It does not block.
  // Call it at least once in each kTick.
  bool IsStillThere();

  static constexpr std::chrono::milliseconds kTick{100};

 private:
  static constexpr char kSignOfLife = '.';

  int_type underflow() override;
  int_type overflow(int_type next) override;
  bool Fill();
  bool Flush(bool is_caller);
  bool CountSilence();

  int input_;
  int output_;
  State state_ = State::kOpen;
  bool has_failed_to_write_ = false;  // What the other side had sent can still be read.
  std::function<void()> on_wait_;
  Nanos patience_ = Nanos::max();
  Nanos silence_{};
  Nanos counted_until_ = Now();
  std::uint64_t largest_ = UINT64_MAX;
  std::uint64_t received_ = 0;  // Of the message that is being read.
  bool is_in_message_ = false;
  std::array<char, 65536> unread_{};

  std::mutex writing_;  // It guards what follows.
  std::array<char, 65536> unsent_{};
  bool can_write_ = true;
  bool is_closing_ = false;
  std::condition_variable closing_;
  std::thread keeper_;
};

}  // namespace opmeter::agent
