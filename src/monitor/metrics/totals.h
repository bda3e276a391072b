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

// Of a model's runs that did not fail, the sampled ones too; or of those in one phase.
struct RunTotals {
  std::array<wire::Word, wire::kWideBuckets> runs{};
  MeanNanos time{};
  wire::Word samples = 0;
  wire::Word tokens = 0;  // Of a phase.
  // They take work to estimate, and are needed only when there is a new sample.
  std::function<std::vector<OperatorTotals>()> operators = [] {
    return std::vector<OperatorTotals>();
  };
};

struct ModelTotals {
  wire::ModelSums stored;
  std::string facts;  // JSON, or empty.
  RunTotals all;
  std::map<Phase, RunTotals> phases;          // Of a decoder.
  std::map<std::string, ErrorTotals> errors;  // By type.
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
