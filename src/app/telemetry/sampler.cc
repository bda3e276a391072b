#include "app/telemetry/sampler.h"

#include <algorithm>

#include "app/recorder/runs.h"
#include "base/atomic.h"
#include "base/prefetch.h"
#include "base/rare.h"

namespace opmeter::telemetry {
namespace {

using atomic::Load;
using atomic::Store;

// A sample also slows the runs after it, and the timing of every run costs a little.
constexpr std::int64_t kMargin = 6;
constexpr std::int64_t kRunsToKnowAShape = 8;
// A backlog may add a quarter of a percent of the run to a sample.
constexpr std::int64_t kRunOverTolerance = 400;
// A group that has had its share of samples leaves credit for this many to the others.
constexpr std::int64_t kSavedSamples = 3;
// By RunPhase. A decoder soon outgrows each group of shapes, so a group's first samples borrow.
constexpr std::array<std::int64_t, 3> kFirstSamples = {0, 1, 2};

// Noise can make a sample look free, and a stall can make it look ruinous.
std::int64_t Price(std::int64_t sampled, std::int64_t typical, std::int64_t most) {
  return std::clamp(kMargin * (sampled - typical), typical / 5, std::max(most, typical / 5)) + 1;
}

}  // namespace

std::int64_t Sampler::PriceFor(const Account& account) const {
  return Load(account.price) != 0 ? Load(account.price) : Load(price_);
}

std::int64_t Sampler::CreditNeeded(const Account& account, bool follows_slow_run) const {
  const double share = static_cast<double>(Load(account.time)) /
                       static_cast<double>(std::max<std::int64_t>(Load(time_), 1));
  const double owed =
      share * static_cast<double>(Load(samples_) + 1) - static_cast<double>(Load(account.samples));
  if (owed < 0.4) return kSavedSamples * PriceFor(account);
  // A slow spell may soon be over, and a rare group may not come again soon, so these borrow.
  return follows_slow_run || owed > 1.5 ? 0 : PriceFor(account);
}

Sampler::Turn Sampler::Take(const wire::ShapeClasses& shape, const void* thread) {
  if (budget_ <= 0) return {};
  Account& account = AccountOf(shape);
  const std::int64_t price = PriceFor(account);
  if (Load(is_due_) && atomic::Swap(is_due_, false)) {
    atomic::Add(credit_, -price);
    Store(has_sampled_, true);
    return {kSample, ToleranceFor(shape)};
  }
  // A class's first run is not like its others, and has no run to be held against. But prompts
  // seldom have one length twice, and a prefill is long beside what a sample adds.
  Pace& pace = PaceOf(shape);
  const bool is_known = Load(pace.key) == shape.fine;
  if (price == 0 || (!is_known && shape.phase != wire::RunPhase::kPrefill)) return {};
  const bool is_wanted = is_known && Load(pace.was_slow);
  const Choice choice = is_wanted ? kSampleAfterSlowRun : kSample;
  if (Load(account.led_in) == thread && atomic::Replace(account.led_in, thread, nullptr)) {
    atomic::Add(credit_, -price);
    if (is_wanted) Store(pace.was_slow, false);
    return {choice};
  }
  const std::int64_t credit = Load(credit_);
  const bool borrows = Load(account.samples) < kFirstSamples[static_cast<std::size_t>(shape.phase)];
  if ((!borrows && credit < CreditNeeded(account, is_wanted)) ||
      !atomic::Replace(credit_, credit, credit - price))
    return {};
  atomic::Add(account.samples, 1);
  atomic::Add(samples_, 1);
  if (is_wanted) Store(pace.was_slow, false);
  return {choice, ToleranceFor(shape)};
}

OPMETER_RARE std::int64_t Sampler::ToleranceFor(const wire::ShapeClasses& shape) {
  const Pace& pace = PaceOf(shape);
  // A shape that has seldom run may not run again, so any sample of it is better than none.
  const bool is_common = Load(pace.key) == shape.fine && Load(pace.runs) >= kRunsToKnowAShape;
  return is_common ? Load(pace.typical) / kRunOverTolerance + 1 : 0;
}

OPMETER_RARE void Sampler::LedIn(const wire::ShapeClasses& shape, const void* thread,
                                 Choice choice) {
  if (choice == kSampleAfterSlowRun) Store(PaceOf(shape).was_slow, true);
  Store(AccountOf(shape).led_in, thread);
}

OPMETER_RARE void Sampler::PriceSample(const wire::ShapeClasses& shape, std::int64_t nanos) {
  const Pace& pace = PaceOf(shape);
  if (Load(pace.key) != shape.fine) return Store(unpriced_, nanos);
  Account& account = AccountOf(shape);
  const std::int64_t charged = PriceFor(account);
  const std::int64_t typical = Load(pace.typical);
  // One stalled sample must not stop the sampling for minutes, so the price at most doubles.
  const std::int64_t price = Price(
      nanos, typical, Load(account.price) == 0 ? 50 * kMargin * typical : 2 * Load(account.price));
  Store(account.price, price);
  Store(price_, std::min(price, Load(price_) + Load(price_) / 8 + 1));
  atomic::Add(credit_, charged - price);
}

void Sampler::Ran(const wire::ShapeClasses& shape, std::int64_t nanos, bool sampled) {
  if (sampled) return PriceSample(shape, nanos);
  Pace& pace = PaceOf(shape);
  const bool is_known = Load(pace.key) == shape.fine;
  const std::int64_t typical = is_known ? Load(pace.typical) : 0;
  const std::int64_t runs = is_known ? Load(pace.runs) : 0;
  if (!is_known || (runs >= kRunsToKnowAShape && nanos > 2 * typical))
    Store(pace.was_slow, is_known);
  Store(pace.runs, runs + 1);
  Store(pace.typical, recorder::FollowRecent(typical, nanos));
  Store(pace.key, shape.fine);
  Account& account = AccountOf(shape);
  Store(account.time, Load(account.time) + nanos);
  Store(time_, Load(time_) + nanos);
  Store(runs_, Load(runs_) + 1);
  // Most of a first run's extra time is not the sample's.
  if (Load(price_) == 0) Store(price_, Price(Load(unpriced_), nanos, 2 * nanos));
  if (Load(credit_) < kSavedSamples * PriceFor(account))
    atomic::Add(credit_, static_cast<std::int64_t>(budget_ * static_cast<double>(nanos)));
}

OPMETER_RARE bool Sampler::DwarfsItsCost(const wire::ShapeClasses& shape, std::int64_t nanos,
                                         std::int64_t backlog) {
  const Pace& pace = PaceOf(shape);
  if (shape.phase != wire::RunPhase::kPrefill)
    nanos = std::min(nanos, Load(pace.key) == shape.fine ? Load(pace.typical) : 0);
  const std::int64_t cost = Load(price_) / kMargin + backlog;
  const std::int64_t runs = Load(runs_);
  return runs >= kRunsToKnowAShape && nanos > 10 * cost && nanos > 2 * (Load(time_) / runs + cost);
}

OPMETER_RARE void Sampler::Inherit(std::uint64_t random) {
  const auto price = static_cast<std::uint64_t>(Load(price_));
  Store(credit_, static_cast<std::int64_t>(random % (price + 1)));
  for (Pace& pace : paces_) Store(pace.was_slow, false);
  for (Account& account : accounts_) {
    // A store would make the child copy the page.
    if (Load(account.led_in) != nullptr) Store(account.led_in, nullptr);
  }
}

void Sampler::Prefetch(const wire::ShapeClasses& shape) {
  opmeter::Prefetch(budget_);
  opmeter::Prefetch(PaceOf(shape));
  opmeter::Prefetch(AccountOf(shape));
}

void Sampler::Restart() { Store(is_due_, true); }

bool Sampler::has_sampled() const { return Load(has_sampled_); }

}  // namespace opmeter::telemetry
