// Findings about what the operators do, and how well.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/findings/survey.h"
#include "analysis/names.h"
#include "analysis/operator_times.h"

namespace opmeter::findings {
namespace {

using namespace std::chrono_literals;

bool Has(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

std::vector<std::string> AgainstPlainLayout(const Survey& survey) {
  const OptimisationSetting& setting = survey.summary.source.traits->optimisation;
  if (setting.without_layouts.empty()) return {};
  return survey.Compare(
      {fmt::format("--b-{}", setting.name), std::string(setting.without_layouts)});
}

// Of ONNX Runtime's dynamic quantiser, which turns a product's integers to floats in these steps.
bool Rescales(const OperatorSummary& op) {
  return (op.type == "Mul" && !KernelRescaledBy(op.name).empty()) ||
         (op.type == "Cast" && op.name.ends_with("_output_quantized_cast"));
}

void LookForQuantisation(Survey& survey) {
  const Selection all = survey.Select([&](const OperatorSummary& op) {
    return (op.family == "quantisation" || Rescales(op)) && survey.IsTimed(op);
  });
  if (all.share < kWorthwhile) return;
  const bool is_dynamic = std::ranges::any_of(all.rows, [&](std::size_t row) {
    const OperatorSummary& op = survey.summary.operators[row];
    return Has(op.type, "Dynamic") || Has(op.type, ", QD") || Rescales(op);
  });
  const std::string step =
      std::string(is_dynamic ? "Static quantisation computes the scales ahead of time. " : "") +
      "`opmeter compare` against the float model names the layers that are better left "
      "unquantised.";
  survey.Add({"quantise_conversions",
              fmt::format("Converting to and from integers takes {}, in {}",
                          survey.Describe(all.share), survey.TypesOf(all.rows)),
              step},
             all);
}

// The operators that ran straight after a tensor left ONNX Runtime's blocked layout.
std::string TypesAfterReorders(const Survey& survey) {
  const Table<OpId, Operator>& operators = survey.profile.operators;
  // Operators are numbered in the order of their first calls.
  return survey.TypesOf(survey
                            .Select([&](const OperatorSummary& op) {
                              const auto id = static_cast<std::uint32_t>(op.id);
                              return id > 0 && op.link != Link::kInserted &&
                                     operators[OpId{id - 1}].type == "ReorderOutput";
                            })
                            .rows);
}

void LookForLayouts(Survey& survey) {
  const auto is_reorder = [](const OperatorSummary& op) {
    return op.type == "ReorderInput" || op.type == "ReorderOutput";
  };
  if (const Selection reorders = survey.Select(is_reorder); reorders.share >= kWorthwhile) {
    const std::string after = TypesAfterReorders(survey);
    survey.Add({"layout_conversions",
                fmt::format("Moving tensors into and out of the convolutions' blocked layout takes "
                            "{} of a run{}",
                            Percent(reorders.share),
                            after.empty() ? "" : ", for operators that run outside it: " + after),
                "That layout speeds up the convolutions, and the model is often slower without it, "
                "so test first. Fusing or replacing the operators between the convolutions saves "
                "conversions.",
                AgainstPlainLayout(survey)},
               reorders);
  }
  const Selection others = survey.Select([&](const OperatorSummary& op) {
    return op.family == "data movement" && survey.IsTimed(op) && !is_reorder(op) &&
           (Has(op.type, "Transpose") || op.type == "TRANSPOSE" || Has(op.type, "Reorder") ||
            Has(op.type, "Reformat") || op.name.starts_with("Reformatting CopyNode"));
  });
  if (others.share < 2 * kWorthwhile) return;
  survey.Add({"layout_conversions",
              fmt::format("Changing the layout of tensors takes {}, in {}",
                          survey.Describe(others.share), survey.TypesOf(others.rows)),
              "Export the model in the layout that its heavy operators use, and give it inputs in "
              "that layout."},
             others);
}

void LookForTinyOperators(Survey& survey) {
  constexpr double kMany = 50;
  constexpr double kLarge = 0.15;
  // A profiler's own cost makes an operator look up to this much longer.
  const bool is_raw =
      !survey.summary.profiler && !survey.summary.resources && survey.summary.clock == Clock::kHost;
  const MeanNanos limit = is_raw ? 10us : 5us;
  const Selection tiny = survey.Select([&](const OperatorSummary& op) {
    return survey.IsTimed(op) && op.TimeOn(survey.summary.clock) < op.calls * limit;
  });
  if (tiny.calls < kMany || tiny.share < kLarge) return;
  const bool finds_shapes = std::ranges::any_of(
      tiny.rows, [&](std::size_t row) { return survey.summary.operators[row].type == "Shape"; });
  const std::string step =
      finds_shapes ? "Export with fixed sizes, so that the arithmetic on shapes folds "
                     "away; or give each run a larger batch."
                   : "Fuse these operators when you export, or give each run a larger batch.";
  survey.Add({"tiny_operators",
              fmt::format("{:.0f} calls of under {:.0f} µs take {}{}, in {}", tiny.calls,
                          limit / 1us, survey.Describe(tiny.share),
                          is_raw ? " including profiler overhead" : "", survey.TypesOf(tiny.rows)),
              step},
             tiny);
}

std::string StepTowardsRoof(const OperatorSummary& op, Bound bound) {
  if (op.family != "convolution" && op.family != "matmul")
    return "The operator's kernel may be slow: try a newer runtime, or another way to write the "
           "layer.";
  return bound == Bound::kMemory
             ? "The operator is memory-bound: try a larger batch, or smaller data types."
             : "The operator's sizes may miss the fast kernels: try channel counts that are "
               "multiples of 16, a larger batch, or a newer runtime.";
}

void LookUnderRoof(Survey& survey) {
  constexpr double kHeavy = 0.03;
  constexpr double kFar = 0.2;
  std::map<std::string_view, std::vector<std::size_t>> by_type;
  const std::vector<OperatorSummary>& operators = survey.summary.operators;
  const auto standing = [&](std::size_t row) {
    const std::optional<OperatorCost>& cost = operators[row].cost;
    return cost ? cost->standing : std::nullopt;
  };
  for (std::size_t row = 0; row < operators.size(); ++row) {
    const OperatorSummary& op = operators[row];
    // Conversions have findings of their own.
    if (const std::optional<Standing> place = standing(row);
        place && !place->is_undercounted && place->bound != Bound::kDispatch &&
        place->roof_share < kFar && op.share >= kHeavy && op.self >= op.calls * 50us &&
        op.link != Link::kInserted && op.family != "quantisation" && !Rescales(op))
      by_type[op.type].push_back(row);
  }
  for (const auto& [type, rows] : by_type) {
    Selection slow{rows};
    MeanNanos taken{};
    for (const std::size_t row : rows) {
      slow.time += standing(row).value_or(Standing()).headroom;
      taken += operators[row].self;
    }
    slow.share = MeanNanos(slow.time) / survey.summary.whole;
    if (slow.share < 2 * kWorthwhile) continue;
    const OperatorSummary& largest = operators[rows[0]];
    const Bound bound = standing(rows[0]).value_or(Standing()).bound;
    survey.Add(
        {"under_roof",
         fmt::format("{} {}{} at {} of this machine's peak {}", survey.TypesOf(rows), largest.label,
                     rows.size() == 1 ? " runs" : fmt::format(" and {} more run", rows.size() - 1),
                     Percent(1 - slow.time / taken),
                     bound == Bound::kMemory ? "memory bandwidth" : "compute rate"),
         StepTowardsRoof(largest, bound)},
        slow);
  }
}

void LookAtScaling(Survey& survey, Nanos latency_on_one) {
  constexpr double kNoGain = 1.15;
  constexpr double kLarge = 0.2;
  const Profile& profile = survey.profile;
  const int threads = survey.summary.source.threads;
  if (threads < 2) return;
  const Table<OpId, Nanos> on_all = MedianTimes(profile, survey.summary.used_runs);
  Selection serial = survey.Select([&](const OperatorSummary& op) {
    const std::optional<Nanos> on_one = profile.operators[op.id].on_one_thread;
    // A shorter call has too much of the profiler's cost in it.
    return on_one && op.self >= op.calls * 50us && *on_one < kNoGain * on_all[op.id];
  });
  if (serial.share < kLarge) return;
  const double gain =
      MeanNanos(latency_on_one) / std::max(survey.summary.latency.median.value_or(0ns), 1ns);
  // By Amdahl's law. A larger gain shows that the operators and the latency were timed under
  // different loads.
  if (gain > kNoGain * serial.share + threads * (1 - serial.share)) return;
  const std::string message = fmt::format(
      "{} of a run is in operators that are no faster on {} threads than on one: {}; the whole "
      "model is {:.2f} times as fast as on one thread",
      Percent(serial.share), threads, survey.TypesOf(serial.rows), gain);
  const double ideal = 1 - 1 / static_cast<double>(threads);
  serial.time = std::chrono::round<Nanos>(ideal * serial.time);
  serial.share *= ideal;
  survey.Add({"poor_scaling", message,
              gain < kNoGain ? "One thread may do as well, and leave the other cores free."
                             : "More threads will gain little. For throughput, run several "
                               "sessions of one thread each.",
              survey.Compare({"--b-threads", "1"})},
             serial);
}

}  // namespace

void LookAtOperators(Survey& survey) {
  LookForQuantisation(survey);
  LookForLayouts(survey);
  LookForTinyOperators(survey);
  const std::optional<Measurement>& measured = survey.profile.measurement;
  if (!measured || survey.is_disturbed || survey.summary.Warns("speed_changed") ||
      survey.summary.clock == Clock::kDevice)
    return;
  // The roofline's advice is about batch sizes and channels, which a decoder's user does not
  // choose.
  if (!survey.summary.generation) LookUnderRoof(survey);
  if (measured->on_one_thread) LookAtScaling(survey, *measured->on_one_thread);
}

}  // namespace opmeter::findings
