#include "measure/target/target.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/os_control_group.h"
#include "measure/target/handshake.h"
#include "measure/target/replies.h"

namespace opmeter {
namespace {

std::uint64_t BytesOfInputs(const std::vector<Tensor>& tensors) {
  std::uint64_t bytes = 0;
  for (const Tensor& tensor : tensors) {
    bytes += tensor.bytes.size();
    for (const std::string& text : tensor.strings) bytes += text.size();
  }
  return bytes;
}

}  // namespace

Result<std::shared_ptr<Target>> Target::Connect(const Place& place, TargetOptions options) {
  const std::string context = place.name.empty() ? "opmeter's agent" : place.name;
  OPMETER_ASSIGN(std::unique_ptr<Connection> link,
                 Connection::Open(place, options.on_complaint).WithContext(context));
  agent::Channel& channel = link->channel();
  if (Status refused = ShakeHands(*link, place.kind, options.patience, options.progress);
      !refused.ok()) {
    link->GiveUp();
    AwaitAnySignal();
    return std::move(refused).WithContext(context);
  }
  agent::Hello hello;
  if (place.kind != Place::kLocal) hello.patience = options.patience;
  channel.SetPatience(hello.patience.value_or(Nanos::max()));
  if (hello.patience) {
    channel.KeepAlive();
    // A message takes several times its size in memory.
    channel.SetLargestMessage(os::AvailableMemory() / 8);
  }
  auto target = std::make_shared<Target>(place, std::move(options), std::move(link));
  OPMETER_ASSIGN(target->machine_, target->Ask(hello));
  return target;
}

Status Target::CheckLink() const {
  return loss_.empty() ? Status() : Status(Code::kCrashed, Origin::kSystem, loss_);
}

void Target::StopGentlyOnSignal() {
  if (!stop_gently_)
    stop_gently_ = Cleanup::ToInterrupt([link = connection_.get()] { link->HangUp(); });
}

Status Target::Exchange(const agent::Requests& requests, const Listener& listener,
                        std::function<void()> on_wait) {
  OPMETER_TRY(CheckLink());
  agent::Channel& channel = connection_->channel();
  channel.OnWait(std::move(on_wait));
  if (!channel.Send(requests)) return Lose();
  for (std::size_t place = 0; place < requests.size();) {
    std::optional<agent::Reply> message = channel.Receive<agent::Reply>();
    if (!message || !IsSound(*message, requests[place])) return Lose();
    const bool is_interim = IsInterim(*message);
    const bool has_failed = std::holds_alternative<agent::Failure>(*message);
    listener(place, *std::move(message));
    if (has_failed) break;
    place += is_interim ? 0 : 1;
  }
  return {};
}

Status Target::Lose() {
  using enum agent::Channel::State;
  const agent::Channel::State state = connection_->channel().state();
  const std::string who = is_local() ? "opmeter's agent" : "the agent at " + name();
  connection_->HangUp();
  if (AwaitAnySignal()) {
    loss_ = "stopped";
  } else if (state == kEnded) {
    loss_ = is_local() ? who + " has gone" : fmt::format("the link to {} was lost", name());
  } else if (state == kSilent) {
    connection_->GiveUp();
    loss_ = fmt::format("the link to {} was lost: it was silent for {:g} s, a fifth of --timeout",
                        name(), std::chrono::duration<double>(options_.patience).count());
  } else {
    loss_ = who + (state == kTooLarge ? " sent a reply that is too large for this machine's memory"
                                      : " sent an invalid reply");
  }
  return CheckLink();
}

Status Target::HoldInputs(const std::map<std::uint64_t, const std::vector<Tensor>*>& inputs) {
  const std::uint64_t room = std::min<std::uint64_t>(machine_.available_memory / 8, 1 << 30);
  std::uint64_t needed = 0;
  std::uint64_t missing = 0;
  for (const auto& [hash, tensors] : inputs) {
    needed += BytesOfInputs(*tensors);
    if (!held_inputs_.contains(hash)) missing += BytesOfInputs(*tensors);
  }
  if (missing > 0 && held_bytes_ + missing > room) {
    OPMETER_TRY(Ask(agent::DropAllInputs()).status());
    held_inputs_.clear();
    held_bytes_ = 0;
    missing = needed;
  }
  // Small inputs go together, so that each does not wait for the link.
  constexpr std::uint64_t kPiece = 4 << 20;
  agent::Requests piece;
  std::uint64_t sent = 0;
  std::uint64_t bytes = 0;
  const auto send = [&] {
    if (!is_local() && missing > kPiece)
      progress()("sending inputs", static_cast<double>(sent) / static_cast<double>(missing));
    sent += std::exchange(bytes, 0);
    return Exchange(std::exchange(piece, {}), [](std::size_t, const agent::Reply&) {});
  };
  held_bytes_ += missing;
  for (const auto& [hash, tensors] : inputs) {
    if (!held_inputs_.insert(hash).second) continue;
    piece.emplace_back(agent::HoldInputs{hash, *tensors});
    bytes += BytesOfInputs(*tensors);
    if (bytes >= kPiece) OPMETER_TRY(send());
  }
  return piece.empty() ? Status() : send();
}

std::shared_ptr<const void> Target::UseModel(std::uint64_t hash) {
  std::shared_ptr<const void> use = models_[hash].lock();
  if (use == nullptr) models_[hash] = use = std::make_shared<char>();
  return use;
}

std::vector<std::uint64_t> Target::ModelsInUse() const {
  std::vector<std::uint64_t> hashes;
  for (const auto& [hash, use] : models_) {
    if (!use.expired()) hashes.push_back(hash);
  }
  return hashes;
}

}  // namespace opmeter
