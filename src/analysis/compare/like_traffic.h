#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/comparison.h"
#include "analysis/traffic.h"

namespace opmeter {

// The traffic that two sides' recordings have in common.
class LikeTraffic {
 public:
  // One shape, or one size class, in each process of both sides.
  struct Unit {
    std::string name;
    std::uint64_t group = 0;
    bool is_known = true;                    // Its runs are of known shapes.
    Both<std::vector<RecordedShape>> parts;  // By process. Many are empty.
    Both<RecordedShape> sums;
    double runs = 0;  // Its weight: as many runs as the side with the fewer made. 0 if not like.
  };

  explicit LikeTraffic(const Both<std::vector<Observed>>& processes);

  const std::vector<Unit>& units() const { return units_; }
  bool empty() const;

  // The logarithm of what a process's metric would be on this traffic. Nothing if it ran none of
  // it.
  std::optional<double> FigureOf(std::size_t side, std::size_t process, Metric metric) const;
  std::uint64_t RunsOf(std::size_t side, std::size_t process) const;
  // With the time that this side takes for it.
  Traffic ByGroup(std::size_t side) const;

 private:
  // What puts a part's latencies on the footing of its unit's size.
  double SizeFactor(const Unit& unit, const RecordedShape& part) const;
  std::optional<double> TailOf(std::size_t side, std::size_t process, double share) const;
  void FitGrowth();

  std::vector<Unit> units_;
  double growth_ = 1;  // Latency goes with size to this power.
};

}  // namespace opmeter
