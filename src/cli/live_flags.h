#pragma once

#include "cli/model_flags.h"
#include "measure/compare/live.h"

namespace opmeter::cli {

// The flags that `compare`, `tune` and `optimize` share.
class LiveFlags {
 public:
  void Declare(CLI::App& command, double default_seconds);
  // The request keeps a reference to `bar`, which must outlive it.
  Result<LiveRequest> Parse(ProgressBar& bar, const Both<std::string>& places = {}) const;

  std::optional<Metric> metric;
  std::optional<std::uint32_t> callers;
  double threshold = LiveRequest().threshold;

 private:
  InputFlags inputs_;
  WorkerFlags worker_;
  double seconds_ = 0;
};

// A flag that takes "3%" or "3", and gives 0.03.
CLI::Option* AddPercentage(CLI::App& command, const std::string& name,
                           std::function<void(double)> take, const std::string& help);

}  // namespace opmeter::cli
