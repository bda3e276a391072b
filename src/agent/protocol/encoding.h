#pragma once

#include <optional>
#include <streambuf>

#include "agent/protocol/messages.h"

// Messages as bytes: each field in turn, little-endian and of fixed width. These two functions are
// for Requests, WorkerRequest and Reply.
namespace opmeter::agent {

// A message's first byte, which tells it from a sign of life.
inline constexpr std::uint8_t kStartOfMessage = 1;

template <typename Message>
bool Encode(const Message& message, std::streambuf& bytes);

// Nothing if the bytes end early or are no such message. Any bytes are safe to read as Requests or
// a Reply, and take memory in proportion to their number. The values in the message are not
// checked.
template <typename Message>
std::optional<Message> Decode(std::streambuf& bytes);

}  // namespace opmeter::agent
