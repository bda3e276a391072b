#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "measure/target/worker.h"
#include "measure/workload/workload.h"
#include "report/progress.h"

// The flags of the commands that run models.
namespace opmeter::cli {

// One flag for each option of any runtime.
class SessionFlags {
 public:
  // `side` is a prefix such as "a-", as in --a-threads. Prefixed flags are hidden from --help.
  void Declare(CLI::App& command, const std::string& side = "");
  // The flags that were given replace the options' values.
  Status ApplyTo(Options& options) const;

 private:
  std::vector<std::pair<const Option*, const CLI::Option*>> flags_;
  std::string python_;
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
  std::string contexts_;
  std::optional<std::int64_t> new_tokens_;
  std::string text_;
  std::vector<CLI::Option*> flags_;
};

// --on, --timeout and --verbose, and the progress bar that they share the terminal with.
class WorkerFlags {
 public:
  void Declare(CLI::App& command);
  // Starts the agent at `place`, or where --on says if that is empty. `bar` must outlive the
  // target.
  Result<std::shared_ptr<Target>> Connect(ProgressBar& bar, const std::string& place = "") const;
  // The options keep a reference to `bar`, which must outlive them.
  WorkerOptions OptionsFor(std::shared_ptr<Target> target, ProgressBar& bar) const;

  const std::string& place() const { return place_; }

 private:
  std::optional<double> timeout_;
  bool verbose_ = false;
  std::string place_;
};

Nanos ToNanos(double seconds);

}  // namespace opmeter::cli
