#pragma once

#include "agent/protocol/messages.h"

// The agent is on a machine that the desk cannot vouch for. Whatever passes these checks is safe to
// compute with. Its text is still anyone's, as a model's names are, and none of it is opened as a
// path on the desk.
namespace opmeter {

// Whether the message comes before a request's own reply.
bool IsInterim(const agent::Reply& message);

// Whether the message is of a type that may answer the request, and its values are possible.
bool IsSound(const agent::Reply& message, const agent::Request& request);

}  // namespace opmeter
