#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "base/clock.h"
#include "monitor/metrics/metrics.h"
#include "monitor/metrics/totals.h"

namespace opmeter::metrics {

// The most that each total of one process has been seen to be, by model, metric and labels.
using Marks = std::map<std::tuple<std::size_t, Metric, Labels>, Point>;

// The sums over all processes. It adds only what a process has gained since its marks, so no sum
// falls, whatever becomes of the process or its file. Labels past a limit become "(other)".
class Ledger {
 public:
  static constexpr std::size_t kMostModels = 250;
  // At that limit, a model that has not run for so long gives up its place to one that has.
  static constexpr Nanos kIdle = std::chrono::hours(1);

  // `operator_names` is how many of each model's operators are counted by name.
  explicit Ledger(std::size_t operator_names);

  // `age` is how long ago the process was last at work.
  void Add(const Totals& totals, Marks& marks, Nanos now, Nanos age = {});
  // To a counter that is of no model.
  void Count(Metric metric, const Labels& labels, double gain);
  Snapshot Read() const;

  void Fields(auto& archive) { archive(models_, others_); }

 private:
  struct Model {
    Snapshot points;  // Their labels lack the model's own two.
    Nanos seen = Nanos::min();

    void Fields(auto& archive) { archive(points, seen); }
  };

  Model& ModelFor(Labels labels, Nanos now, Nanos age);
  Point& PointFor(Model& model, Metric metric, const Labels& labels) const;
  // `phase` holds the label of one, or is empty for all of the model's runs.
  void AddOperators(const RunTotals& own, const Labels& phase, std::size_t place, Marks& marks,
                    Model& model) const;
  void AddModel(const Totals& totals, std::size_t place, Marks& marks, Nanos now, Nanos age);

  std::size_t operator_names_;
  std::map<Labels, Model> models_;
  Snapshot others_;
};

}  // namespace opmeter::metrics
