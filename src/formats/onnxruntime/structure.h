#pragma once

#include <set>
#include <utility>

#include "core/profile/profile.h"

// What the file does not say, and an arranged timeline shows.
namespace opmeter::onnxruntime {

// Names and indices restart in each subgraph, so this makes one operator for each place that they
// ran in, numbered in the order of their first calls. The two branches of an If are told apart by
// what they hold; where that is the same, the profile cannot tell them apart.
void SeparateSubgraphs(Profile& profile);

// Runs have no status. One failed if it ran only some of the operators that another ran, or if its
// last operator gave no tensor though it should. The set has the track and start of such calls.
void MarkFailedRuns(Profile& profile, const std::set<std::pair<TrackId, Nanos>>& without_output,
                    bool lost_events);

}  // namespace opmeter::onnxruntime
