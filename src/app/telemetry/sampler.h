#pragma once

#include <array>
#include <cstdint>

#include "app/wire/shapes.h"

namespace opmeter::telemetry {

// Chooses the runs whose operators are sampled. Each unsampled run earns its time's share of the
// budget, and a sample spends what it added. The samples go to groups of shapes in proportion to
// each group's time. Threads may race here, and then only blur the sums.
class Sampler {
 public:
  explicit Sampler(double budget) : budget_(budget) {}

  enum Choice : std::uint8_t { kSkip, kSample, kSampleAfterSlowRun };

  struct Turn {
    Choice choice = kSkip;
    // The most that earlier runs' backlog may add to the sample's operators. 0 for no limit.
    std::int64_t tolerance = 0;
  };

  // `thread` only tells the callers apart.
  Turn Take(const wire::ShapeClasses& shape, const void* thread);
  // In place of Ran, for a sample that met too great a backlog, and only cleared it. The thread's
  // next run of that group is sampled instead.
  void LedIn(const wire::ShapeClasses& shape, const void* thread, Choice choice);
  // With a sampled run, `nanos` includes the handling of its events.
  void Ran(const wire::ShapeClasses& shape, std::int64_t nanos, bool sampled);
  // Whether the shape's runs are far longer than most, and so long that sampling adds little to
  // one. They are sampled more often than others, so latency figures would be too low without
  // those. `backlog` is what a backlog added to this run.
  bool DwarfsItsCost(const wire::ShapeClasses& shape, std::int64_t nanos, std::int64_t backlog);
  void Prefetch(const wire::ShapeClasses& shape);
  // The next run is sampled.
  void Restart();
  // In a forked child. Each child starts with a random part of one sample's price, so that many
  // short-lived ones together keep to the budget.
  void Inherit(std::uint64_t random);

  bool has_sampled() const;

 private:
  // Of a fine class of shapes.
  struct Pace {
    std::uint64_t key;
    std::int64_t typical;
    std::int64_t runs;
    bool was_slow;
  };

  // Of a group of shapes. Groups that fall in one place share it.
  struct Account {
    std::int64_t time;
    std::int64_t samples;
    std::int64_t price;  // 0 until one of its samples has been priced.
    const void* led_in;  // The thread that is owed a sample, if any.
  };

  Pace& PaceOf(const wire::ShapeClasses& shape) { return paces_[shape.fine % paces_.size()]; }
  Account& AccountOf(const wire::ShapeClasses& shape) {
    return accounts_[shape.group % accounts_.size()];
  }
  std::int64_t PriceFor(const Account& account) const;
  // The credit that a sample of this group has to wait for.
  std::int64_t CreditNeeded(const Account& account, bool follows_slow_run) const;
  std::int64_t ToleranceFor(const wire::ShapeClasses& shape);
  void PriceSample(const wire::ShapeClasses& shape, std::int64_t nanos);

  double budget_;
  bool is_due_ = true;
  bool has_sampled_ = false;
  std::int64_t credit_ = 0;
  std::int64_t price_ = 0;     // Of a cheap sample. 0 until an unsampled run gives a measure.
  std::int64_t unpriced_ = 0;  // The length of the sample before that.
  std::int64_t time_ = 0;      // These three are over all accounts.
  std::int64_t runs_ = 0;
  std::int64_t samples_ = 0;
  std::array<Pace, 251> paces_{};
  std::array<Account, 251> accounts_{};
};

}  // namespace opmeter::telemetry
