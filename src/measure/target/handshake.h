#pragma once

#include "agent/protocol/channel.h"
#include "measure/progress.h"
#include "measure/target/place.h"

namespace opmeter {

// Exchanges greetings with the agent at the far end. If a shell answers, it is first made to start
// the agent for its machine, which it is sent unless its cache has that very file.
Status ShakeHands(agent::Channel& channel, Place::Kind kind, const ProgressReport& progress);

}  // namespace opmeter
