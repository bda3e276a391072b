#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "base/clock.h"

// None of these takes an empty sample.
namespace opmeter {

// Interpolates between neighbours, as NumPy does. `sorted` is in rising order.
Nanos Quantile(std::span<const Nanos> sorted, double fraction);
Nanos Median(std::span<const Nanos> sample);
MeanNanos Mean(std::span<const Nanos> sample);

// The positions of the middle half of the values, or of all of them if there are under four.
std::vector<std::size_t> MiddleHalf(std::span<const Nanos> sample);
MeanNanos MeanOfMiddleHalf(std::span<const Nanos> sample);

// Half the width of a 95% interval for the median, as a share of it. Noise comes in spells, so the
// interval is over the medians of ten consecutive blocks of `series`, not over single values.
// Nothing for fewer than five values.
std::optional<double> MedianUncertainty(std::span<const Nanos> series);

}  // namespace opmeter
