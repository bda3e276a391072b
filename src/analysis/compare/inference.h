#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/clock.h"

// Processes differ from each other by far more than their runs do, so every test here is over one
// figure for each process, or pair of processes.
namespace opmeter {

inline constexpr std::size_t kFewestProcesses = 5;
inline constexpr double kDefaultThreshold = 0.01;

// The mean is for throughput: with callers that never rest, each is the other's inverse.
enum class Metric : std::uint8_t { kMedian, kP90, kP99, kMean };

// With fewer than this in a process, under two runs lie beyond the percentile.
std::size_t FewestRuns(Metric metric);
// The sample is not empty.
Nanos ValueOf(Metric metric, std::span<const Nanos> sample);

// What two processes took in turns. For the median, a[i] and b[i] are neighbours in time.
struct PairedRuns {
  std::vector<Nanos> a;
  std::vector<Nanos> b;
};

// The logarithm of B over A.
double LogRatio(Metric metric, const PairedRuns& runs);

struct Estimate {
  double value = 0;
  // Unknown with fewer than kFewestProcesses a side.
  std::optional<double> margin;  // Half of a 95% interval.
  std::optional<double> p;       // Two-sided, against 0.
};

// The centre of paired differences. From ten values on, the fifth at each end is trimmed (Tukey and
// McLaughlin's t), since a process now and then is slow for reasons of its own.
Estimate Centre(std::span<const double> differences);
// The mean of `b` less that of `a`, which are not paired (Welch's t).
Estimate Difference(std::span<const double> a, std::span<const double> b);

// A process's figure, and something else about it that the figure may follow.
struct Covaried {
  double figure = 0;
  double cause = 0;
};
struct Adjusted {
  Estimate difference;
  double slope = 0;  // Of the figure on the cause, within the sides.
};
// The same difference, had both sides had the same cause (analysis of covariance). Nothing if there
// are too few processes, or the cause does not vary.
std::optional<Adjusted> AdjustedDifference(std::span<const Covaried> a,
                                           std::span<const Covaried> b);

// Which tests hold at 5% for the whole family, by Holm's method.
std::vector<bool> Significant(const std::vector<double>& p_values);

enum class Verdict : std::uint8_t { kSlower, kFaster, kSame, kInconclusive, kDescriptive };

// B over A.
struct Ratio {
  double estimate = 1;
  std::optional<double> low;
  std::optional<double> high;
};

Ratio RatioOf(const Estimate& logarithm);

// The sides' difference itself moves with the machine's state, more slowly than one comparison can
// see. This interval allows for that, and holds 1 exactly when RatioOf's does.
Ratio RatioOnARepeat(const Estimate& logarithm);
// `threshold` is a share, such as 0.01.
Verdict Judge(const Ratio& ratio, double threshold);

enum class Gate : std::uint8_t { kPassed, kFailed, kUnsure };
// Whether B is shown to be slower by more than this share, or shown not to be.
Gate CheckGate(const Ratio& ratio, double most);

}  // namespace opmeter
