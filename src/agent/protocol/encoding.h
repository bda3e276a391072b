#pragma once

#include <optional>
#include <streambuf>

#include "agent/protocol/messages.h"

// Messages as bytes: cereal's portable binary, with fixed widths. A message starts with a 0 or a 1
// for its byte order. These two functions are for Requests, WorkerRequest and Reply.
namespace opmeter::agent {

template <typename Message>
bool Encode(const Message& message, std::streambuf& bytes);

// Nothing if the bytes end early or are no such message. Any bytes are safe to read, and take
// memory in proportion to their number. The values in the message are not checked.
template <typename Message>
std::optional<Message> Decode(std::streambuf& bytes);

}  // namespace opmeter::agent
