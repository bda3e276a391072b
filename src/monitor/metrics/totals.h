#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/clock.h"
#include "formats/opr/view.h"

// The figures of a recording that only grow.
namespace opmeter::metrics {

struct ErrorTotals {
  wire::Word count = 0;
  wire::Word failed_runs = 0;
  MeanNanos failed_time{};
};

struct OperatorTotals {
  std::string name;
  std::string type;
  std::string backend;
  MeanNanos self{};  // A run, without the profiler's cost.
};

struct ModelTotals {
  wire::ModelSums stored;
  std::string facts;  // JSON, or empty.
  std::array<wire::Word, wire::kWideBuckets>
      runs{};                                 // All that did not fail, the sampled ones too.
  MeanNanos time{};                           // The time of those runs.
  std::map<std::string, ErrorTotals> errors;  // By type.
  // They take work to estimate, and are needed only when there is a new sample.
  std::function<std::vector<OperatorTotals>()> operators = [] {
    return std::vector<OperatorTotals>();
  };
};

struct Totals {
  std::map<std::size_t, ModelTotals> models;  // By their places. wire::kNoModel has only errors.
  wire::Word dropped = 0;
  wire::Word overwritten = 0;
  wire::Word unnamed = 0;
};

// The view must outlast the result.
Result<Totals> TotalsOf(const opr::View& view);

}  // namespace opmeter::metrics
