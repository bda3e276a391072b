#pragma once

#include "measure/progress.h"
#include "measure/target/connection.h"

namespace opmeter {

// Exchanges greetings with the agent at the far end. If a shell answers, it is first made to start
// the agent for its machine, which it is sent unless its cache has that very file. Once anything
// has answered, both sides wait only with this patience.
Status ShakeHands(Connection& connection, Place::Kind kind, Nanos patience,
                  const ProgressReport& progress);

}  // namespace opmeter
