#pragma once

#include <vector>

#include "base/result.h"
#include "core/profile/profile.h"
#include "formats/tensorflow/summary_text.h"

namespace opmeter::tensorflow {

// The averages in the last of a log's summaries, since StatSummarizer's figures accumulate.
Result<Profile> ProfileOfSummaries(const std::vector<PrintedSummary>& summaries);

}  // namespace opmeter::tensorflow
