#include "cli/live_flags.h"

#include <fmt/format.h>

#include <charconv>
#include <map>

#include "cli/console.h"
#include "cli/flag_values.h"

namespace opmeter::cli {

CLI::Option* AddPercentage(CLI::App& command, const std::string& name,
                           std::function<void(double)> take, const std::string& help) {
  const auto parse = [name, take = std::move(take)](const std::string& text) {
    double number = -1;
    const char* const end = std::to_address(text.end());
    const std::string_view unit(std::from_chars(text.data(), end, number).ptr, end);
    // 0.03 could mean 3% or 0.03%.
    const bool is_clear = unit == "%" || (unit.empty() && (number == 0 || number >= 1));
    if (!is_clear || !(number >= 0 && number <= 1000))
      throw CLI::ValidationError(name, text + " is not a percentage, such as 3%");
    take(number / 100);
  };
  return command.add_option_function<std::string>(name, parse, help)->type_name("P%");
}

void LiveFlags::Declare(CLI::App& command, double default_seconds) {
  static const std::map<std::string, Metric> kMetrics = {{"median", Metric::kMedian},
                                                         {"p90", Metric::kP90},
                                                         {"p99", Metric::kP99},
                                                         {"mean", Metric::kMean}};
  seconds_ = default_seconds;
  inputs_.Declare(command, false);
  CLI::App& group = StartSection(command, "Measuring");
  group
      .add_option(
          "--seconds", seconds_,
          fmt::format("The time budget in seconds; a slow model may need longer (default: {})",
                      default_seconds))
      ->check(Seconds())
      ->type_name("S");
  group
      .add_option_function<std::string>(
          "--metric", [this](const std::string& name) { metric = kMetrics.at(name); },
          "The latency statistic to judge: median, p90, p99 or mean (default: median, or mean with "
          "--like)")
      ->check(CLI::IsMember(kMetrics).description(""))
      ->type_name("NAME");
  group
      .add_option("--callers", callers,
                  "Call the model from this many threads at once, as a server would (default: 1)")
      ->transform(WholeNumber(1, 256))
      ->type_name("N");
  AddPercentage(
      group, "--threshold", [this](double share) { threshold = share; },
      "The smallest change that counts as faster or slower (default: 1%)");
  worker_.Declare(group);
}

Result<LiveRequest> LiveFlags::Parse(ProgressBar& bar, const Both<std::string>& places) const {
  LiveRequest request{
      .callers = callers.value_or(1), .threshold = threshold, .budget = ToNanos(seconds_)};
  InputFlags::Sweep sweep;
  OPMETER_TRY(inputs_.Parse(request.workload, sweep));
  // The median of real traffic says nothing of the large requests that take much of its time.
  request.metric = metric.value_or(request.workload.like.empty() ? Metric::kMedian : Metric::kMean);
  for (const auto& [name, sizes] : sweep) {
    if (sizes.size() != 1)
      return BadInput(
          fmt::format("--dim {}: give one size; only `opmeter run` accepts a list of sizes", name));
    request.workload.inputs.dimensions[name] = sizes[0];
  }
  const auto place_of = [&](std::size_t side) {
    return places[side].empty() ? worker_.place() : places[side];
  };
  OPMETER_ASSIGN(const std::shared_ptr<Target> target, worker_.Connect(bar, place_of(0)));
  if (place_of(1) != place_of(0)) {
    OPMETER_ASSIGN(request.target_of_b, worker_.Connect(bar, place_of(1)));
  }
  request.worker = worker_.OptionsFor(target, bar);
  request.progress = target->progress();
  request.announce = [&bar](std::string_view text) {
    bar.Erase();
    PrintNotice("note", text);
  };
  return request;
}

}  // namespace opmeter::cli
