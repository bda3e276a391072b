#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "report/progress.h"
#include "runner/schedule.h"
#include "runner/worker_process.h"
#include "runner/workload/workload.h"

// The flags of the commands that run models.
namespace opmeter::cli {

class SessionFlags {
 public:
  // With a side such as "a-", the flags have it after their dashes and stay out of the help.
  void Declare(CLI::App& command, const std::string& side = "");
  // Those that were given replace the config's own.
  Status ApplyTo(SessionConfig& config) const;

 private:
  SessionConfig given_;
  std::string python_;
  std::vector<std::string> backend_options_;
  std::vector<std::string> entries_;
};

class InputFlags {
 public:
  using Sweep = std::vector<std::pair<std::string, std::vector<std::int64_t>>>;

  void Declare(CLI::App& command, bool can_sweep);
  // Named dimensions go to the sweep.
  Status Parse(WorkloadRequest& workload, Sweep& sweep) const;

 private:
  std::uint64_t seed_ = 0;
  std::vector<std::string> shapes_;
  std::vector<std::string> dimensions_;
  std::vector<std::string> values_;
  std::vector<std::string> files_;
  std::string samples_;
  std::string like_;
};

// --timeout and --verbose, and the progress bar that they share the terminal with.
class WorkerFlags {
 public:
  void Declare(CLI::App& command);
  // What it sets refers to the bar.
  void Connect(ProgressBar& bar, WorkerOptions& worker, ProgressReport& progress) const;

 private:
  std::optional<double> timeout_;
  bool verbose_ = false;
};

Nanos ToNanos(double seconds);

}  // namespace opmeter::cli
