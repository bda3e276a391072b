#pragma once

#include "core/profile/profile.h"

namespace opmeter {

// Gives a reader's spans and runs, added in any order, the structure that Profile promises: sorts
// them, nests the spans of each track, and puts each in its run.
//
// A span goes to the run on its own track that holds its start, or else to the run on another track
// that does. Spans outside every run are dropped, with a warning. With no runs at all, the spans
// are one run of unknown length.
void ArrangeTimeline(Profile& profile);

// Each span's duration less that of its children.
Table<SpanId, Nanos> SelfTimes(const Profile& profile);

}  // namespace opmeter
