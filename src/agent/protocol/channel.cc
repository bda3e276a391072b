#include "agent/protocol/channel.h"

#include <algorithm>
#include <utility>

#include "base/os_children.h"

namespace opmeter::agent {

Channel::Channel(int input, int output) : input_(input), output_(output) {
  setp(unsent_.data(), unsent_.data() + unsent_.size());
}

Channel::~Channel() {
  if (!keeper_.joinable()) return;
  {
    const std::lock_guard lock(writing_);
    is_closing_ = true;
  }
  closing_.notify_one();
  keeper_.join();
}

void Channel::KeepAlive() {
  static constexpr int kSigns = 6;
  keeper_ = std::thread([this] {
    std::unique_lock lock(writing_);
    while (!closing_.wait_for(lock, patience_ / kSigns, [this] { return is_closing_; })) {
      if (pptr() < epptr()) sputc(kSignOfLife);
      Flush(false);
    }
  });
}

bool Channel::Write(std::string_view bytes) {
  const std::lock_guard lock(writing_);
  const std::span<const char> all = bytes;
  return sputn(all.data(), std::ssize(all)) == std::ssize(all) && Flush(true);
}

std::optional<std::string> Channel::ReadLine() {
  constexpr std::size_t kLongest = 4096;
  std::string line;
  for (int_type next = 0; line.size() < kLongest && (next = sbumpc()) != '\n';) {
    if (next == traits_type::eof()) return line.empty() ? std::nullopt : std::optional(line);
    line += traits_type::to_char_type(next);
  }
  return line;
}

bool Channel::IsStillThere() {
  if (!has_unread() && os::WaitToRead({input_}, {}) == 0) return CountSilence();
  received_ = 0;
  if (!has_unread() && !Fill()) return false;
  while (has_unread() && *gptr() == kSignOfLife) gbump(1);
  return !has_unread();
}

Channel::int_type Channel::underflow() {
  while (state_ == State::kOpen && os::WaitToRead({input_}, kTick) == 0 && CountSilence()) {
    if (on_wait_) on_wait_();
  }
  return Fill() ? traits_type::to_int_type(unread_[0]) : traits_type::eof();
}

Channel::int_type Channel::overflow(int_type next) {
  return Flush(true) ? sputc(traits_type::to_char_type(next)) : traits_type::eof();
}

bool Channel::Fill() {
  if (state_ == State::kOpen && received_ > largest_) state_ = State::kTooLarge;
  if (state_ != State::kOpen) return false;
  const std::size_t size = os::ReadSome(input_, unread_);
  setg(unread_.data(), unread_.data(), unread_.data() + size);
  received_ += size;
  // Signs of life come only between messages. Within one, they mean that a damaged size has left
  // this side waiting for bytes that will never be sent, so they do not break the silence.
  constexpr std::size_t kMostSignsAtOnce = 8;
  const std::string_view bytes(unread_.data(), size);
  if (is_in_message_ && size > 0 && size <= kMostSignsAtOnce &&
      bytes.find_first_not_of(kSignOfLife) == std::string_view::npos) {
    return CountSilence();
  }
  silence_ = {};
  counted_until_ = Now();
  if (size == 0) state_ = State::kEnded;
  return size > 0;
}

// Only the caller's thread may touch what `writing_` does not guard.
bool Channel::Flush(bool is_caller) {
  std::span<const char> rest(pbase(), pptr());
  setp(pbase(), epptr());
  for (Nanos waited{}; can_write_ && !rest.empty();) {
    if (os::WaitToWrite(output_, kTick)) {
      const std::size_t size = os::WriteSome(output_, rest);
      can_write_ = size > 0;
      rest = rest.subspan(size);
      waited = {};
      continue;
    }
    waited += kTick;
    can_write_ = waited < patience_;
    if (is_caller && !can_write_) state_ = State::kSilent;
    if (is_caller && on_wait_) on_wait_();
  }
  if (is_caller) has_failed_to_write_ = !can_write_;
  return can_write_;
}

// Time for which this side was suspended, or did not listen, is not the other side's silence.
bool Channel::CountSilence() {
  const Nanos now = Now();
  silence_ += std::min<Nanos>(now - std::exchange(counted_until_, now), 2 * kTick);
  if (silence_ > patience_) state_ = State::kSilent;
  return state_ == State::kOpen;
}

}  // namespace opmeter::agent
