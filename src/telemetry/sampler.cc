#include "telemetry/sampler.h"

#include <algorithm>

#include "base/atomic.h"

namespace opmeter::telemetry {
namespace {

using atomic::Load;
using atomic::Store;

// A sample also slows the runs after it, and the timing of every run costs a little.
constexpr std::int64_t kMargin = 2;
constexpr std::int64_t kRunsToKnowAShape = 8;

// Noise can make a sample look free, and a stall can make it look ruinous.
std::int64_t Price(std::int64_t sampled, std::int64_t typical, std::int64_t most_times) {
  return kMargin * std::clamp(sampled - typical, typical / 10, typical * most_times) + 1;
}

std::int64_t Follow(std::int64_t typical, std::int64_t nanos) {
  // It comes down at once from a slow first run, and goes up slowly.
  if (typical == 0 || nanos < typical / 2) return nanos;
  return typical + (std::min(nanos, 2 * typical) - typical) / 8;
}

}  // namespace

Sampler::Choice Sampler::Take(std::uint64_t shape) {
  if (budget_ <= 0) return kSkip;
  if (Load(is_due_) && atomic::Swap(is_due_, false)) {
    atomic::Add(credit_, -Load(cost_));
    Store(has_sampled_, true);
    return kSample;
  }
  Pace& pace = PaceOf(shape);
  const bool is_wanted = Load(pace.shape) == shape && Load(pace.was_slow);
  const std::int64_t cost = Load(cost_);
  const std::int64_t credit = Load(credit_);
  // After a slow run it may borrow one sample.
  if (cost == 0 || credit < (is_wanted ? 0 : cost) ||
      !atomic::Replace(credit_, credit, credit - cost))
    return kSkip;
  if (is_wanted) Store(pace.was_slow, false);
  return is_wanted ? kSampleAfterSlowRun : kSample;
}

void Sampler::Ran(std::uint64_t shape, std::int64_t nanos, bool sampled) {
  Pace& pace = PaceOf(shape);
  const bool is_known = Load(pace.shape) == shape && Load(pace.runs) > 0;
  const std::int64_t typical = is_known ? Load(pace.typical) : 0;
  if (sampled) {
    const std::int64_t usual = is_known ? typical : Load(typical_);
    if (usual == 0) {
      Store(unpriced_, nanos);
      return;
    }
    const std::int64_t cost = Price(nanos, usual, 50);
    atomic::Add(credit_, atomic::Swap(cost_, cost) - cost);
    return;
  }
  if (!is_known) Store(pace.shape, shape);
  const std::int64_t runs = is_known ? Load(pace.runs) : 0;
  if (!is_known || (runs >= kRunsToKnowAShape && nanos > 2 * typical))
    Store(pace.was_slow, is_known);
  Store(pace.runs, runs + 1);
  Store(pace.typical, Follow(typical, nanos));
  Store(typical_, Load(typical_) == 0 ? nanos : Load(typical_) + (nanos - Load(typical_)) / 8);
  // Most of a first run's extra time is not the sample's.
  if (Load(cost_) == 0) Store(cost_, Price(Load(unpriced_), nanos, 1));
  if (Load(credit_) < Load(cost_))
    atomic::Add(credit_, static_cast<std::int64_t>(budget_ * static_cast<double>(nanos)));
}

void Sampler::Restart() { Store(is_due_, true); }

bool Sampler::has_sampled() const { return Load(has_sampled_); }

}  // namespace opmeter::telemetry
