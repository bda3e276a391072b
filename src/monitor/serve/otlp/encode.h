#pragma once

#include <span>
#include <string>

#include "monitor/metrics/metrics.h"
#include "monitor/serve/otlp/settings.h"

namespace opmeter::otlp {

struct Payload {
  std::string bytes;
  std::size_t items = 0;  // Data points, or log records.
};

using metrics::Moment;

// Where the settings ask for deltas, sums and histograms are what was gained since `before`.
Payload Encode(const Moment& now, const Moment& before, const Settings& settings);
Payload Encode(std::span<const metrics::Event> events, const Settings& settings);

}  // namespace opmeter::otlp
