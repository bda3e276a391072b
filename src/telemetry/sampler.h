#pragma once

#include <array>
#include <cstdint>

namespace opmeter::telemetry {

// Chooses the runs whose operators are sampled. Each unsampled run earns its time's share of the
// budget, and a sample spends what it added. Threads may race here, and then only blur the sums.
class Sampler {
 public:
  explicit Sampler(double budget) : budget_(budget) {}

  enum Choice : std::uint8_t { kSkip, kSample, kSampleAfterSlowRun };

  // `shape` is any number that tells shapes apart.
  Choice Take(std::uint64_t shape);
  // With a sampled run, `nanos` includes the handling of its events.
  void Ran(std::uint64_t shape, std::int64_t nanos, bool sampled);
  // The next run is sampled.
  void Restart();

  bool has_sampled() const;

 private:
  struct Pace {
    std::uint64_t shape;
    std::int64_t typical;
    std::int64_t runs;
    bool was_slow;
  };

  Pace& PaceOf(std::uint64_t shape) { return paces_[shape % paces_.size()]; }

  double budget_;
  bool is_due_ = true;
  bool has_sampled_ = false;
  std::int64_t credit_ = 0;
  std::int64_t cost_ = 0;      // Of a sample. 0 until an unsampled run gives a measure.
  std::int64_t unpriced_ = 0;  // The length of the sample before that.
  std::int64_t typical_ = 0;   // Over all shapes.
  std::array<Pace, 64> paces_{};
};

}  // namespace opmeter::telemetry
