// The finding that explains why a recording's slowest runs were slow.

#include <fmt/format.h>

#include <algorithm>

#include "analysis/findings/survey.h"
#include "core/profile/recorded.h"

namespace opmeter::findings {
namespace {

// A run is in the tail if it took more than so many medians.
constexpr double kSlow = 3;

// The part of the timed runs that was slow.
struct Tail {
  MeanNanos median{};
  double runs = 0;
  MeanNanos excess{};  // Over the median.

  bool Holds(MeanNanos time) const { return time > kSlow * median; }
};

struct Cause {
  MeanNanos explained{};  // Of the tail's excess.
  Finding finding;
};

Tail TailOf(const LatencyCounts& timed, MeanNanos median) {
  Tail tail{median};
  for (const auto& [start, bucket] : timed.buckets) {
    const MeanNanos time = MeanNanos(start + std::min(bucket.end, timed.most)) / 2;
    if (!tail.Holds(time)) continue;
    tail.runs += static_cast<double>(bucket.count);
    tail.excess += (time - median) * static_cast<double>(bucket.count);
  }
  return tail;
}

// The size of the median run's inputs.
double UsualElements(const Recorded& recorded) {
  std::vector<const RecordedShape*> shapes;
  for (const RecordedShape& shape : recorded.shapes) shapes.push_back(&shape);
  std::ranges::sort(shapes, {}, &RecordedShape::elements);
  std::uint64_t runs = 0;
  for (const RecordedShape* shape : shapes) {
    runs += shape->runs.timed.count;
    if (2 * runs >= recorded.runs.timed.count) return shape->elements;
  }
  return 0;
}

bool IsLarge(const RecordedShape& shape, double usual_elements, const Tail& tail) {
  constexpr double kLarger = 1.5;
  return shape.elements >= kLarger * usual_elements &&
         tail.Holds(kLarger * shape.runs.latency.median.value_or(Nanos(0)));
}

std::string Shortened(std::string shape) {
  constexpr std::size_t kLongest = 48;
  const std::size_t comma = shape.rfind(',', kLongest);
  if (shape.size() > kLongest && comma != std::string::npos)
    shape.replace(comma, shape.npos, ", ...");
  return shape;
}

Cause LargerInputs(const Recorded& recorded, const Tail& tail) {
  constexpr std::size_t kMostNamed = 3;
  const double usual = UsualElements(recorded);
  std::vector<const RecordedShape*> large;
  Cause cause;
  std::optional<std::uint64_t> memory;
  for (const RecordedShape& shape : recorded.shapes) {
    const Tail own = TailOf(shape.runs.timed, tail.median);
    if (!IsLarge(shape, usual, tail) || own.runs == 0) continue;
    large.push_back(&shape);
    cause.explained += own.excess;
    memory = std::max(memory, shape.memory_bytes);
  }
  std::ranges::stable_sort(large, std::greater(), &RecordedShape::elements);
  std::vector<std::string> names;
  for (const RecordedShape* shape : large | std::views::take(kMostNamed))
    names.push_back(Shortened(shape->name));
  if (large.size() > kMostNamed) names.push_back(fmt::format("{} more", large.size() - kMostNamed));
  constexpr std::uint64_t kMegabyte = 1'000'000;
  cause.finding = {
      "tail_large_inputs",
      fmt::format("Their inputs were larger: {}{}", fmt::join(names, "; "),
                  memory >= kMegabyte ? fmt::format(". One such run took {} MB more memory",
                                                    memory.value_or(0) / kMegabyte)
                                      : ""),
      "Limit the size of a request, or split large requests and give them a separate queue."};
  return cause;
}

Cause NewShapes(const Recorded& recorded, const Tail& tail) {
  const double usual = UsualElements(recorded);
  Cause cause;
  std::size_t count = 0;
  for (const RecordedShape& shape : recorded.shapes) {
    const Nanos first = shape.runs.latency.first.value_or(Nanos(0));
    if (!tail.Holds(first) || IsLarge(shape, usual, tail) ||
        TailOf(shape.runs.timed, tail.median).runs > static_cast<double>(recorded.processes.size()))
      continue;
    cause.explained += first - tail.median;
    ++count;
  }
  // One slow run may be chance.
  if (count < 2) return {};
  cause.finding = {"tail_new_shapes",
                   fmt::format("{} of these runs were the first with their input shape", count),
                   "Pad inputs to a few sizes, and run each size once when you load the model."};
  return cause;
}

Cause OverlappingCallers(const Recorded& recorded, const Tail& tail) {
  constexpr double kSlower = 1.5;
  Cause cause;
  MeanNanos together{};
  MeanNanos apart{};
  for (const RecordedShape& shape : recorded.shapes) {
    const LatencyCounts& timed = shape.runs.timed;
    if (shape.overlapped == 0 || shape.overlapped >= timed.count) continue;
    const MeanNanos alone = (timed.sum - shape.overlapped_time) *
                            static_cast<double>(shape.overlapped) /
                            static_cast<double>(timed.count - shape.overlapped);
    together += shape.overlapped_time;
    apart += alone;
    cause.explained +=
        std::clamp(shape.overlapped_time - alone, MeanNanos(0), TailOf(timed, tail.median).excess);
  }
  if (apart <= MeanNanos(0) || together < kSlower * apart) return {};
  cause.finding = {"tail_overlapping_callers",
                   fmt::format("Runs that overlapped another took {:.1f} times as long as runs of "
                               "the same shape that were alone",
                               together / apart),
                   "Let fewer callers run at once, or give each session fewer threads."};
  return cause;
}

// One operator as the cause of the tail. The evidence is the operator's spikes in sampled runs or,
// if every run was profiled, the events of the slowest runs.
Cause OneOperator(const Summary& summary, const Tail& tail) {
  const Recorded& recorded = *summary.recorded;
  Cause cause;
  for (std::size_t row = 0; row < summary.operators.size(); ++row) {
    const OperatorSummary& op = summary.operators[row];
    MeanNanos explained = MeanNanos(op.in_spikes) * static_cast<double>(recorded.runs.timed.count);
    const auto is_its_doing = [&](const SlowRun& slow) {
      return std::ranges::any_of(slow.events, [&](const RecordedEvent& event) {
        return op.self == op.total && event.name == op.name &&
               2 * event.duration > slow.run.duration;
      });
    };
    if (recorded.groups.empty() && row < kOverviewRows && summary.operators.size() > 1 &&
        std::ranges::all_of(recorded.slowest, is_its_doing) && recorded.shapes.size() == 1)
      explained = tail.excess;
    if (explained <= cause.explained) continue;
    cause = {
        explained,
        {.code = "tail_operator",
         .message = fmt::format("{} sometimes takes far longer than it usually does", op.name),
         .next_step = "This operator's time depends on the input values. Record with --keep-inputs "
                      "4, and profile the slowest run's inputs with `opmeter run --input`.",
         .operators = {row}}};
  }
  return cause;
}

}  // namespace

void LookAtTail(Survey& survey) {
  constexpr std::uint64_t kFewestRuns = 20;
  constexpr double kMuchOfIt = 0.4;
  if (!survey.summary.recorded) return;
  const Recorded& recorded = *survey.summary.recorded;
  // A decoder's prefills are no tail of its steps, so each phase is looked at alone.
  if (recorded.tokens.size() > 1) return;
  const LatencyCounts& timed = recorded.runs.timed;
  const MeanNanos median = recorded.runs.latency.median.value_or(Nanos(0));
  const Tail tail = TailOf(timed, median);
  if (timed.count < kFewestRuns || median <= MeanNanos(0) || tail.excess < kWorthwhile * timed.sum)
    return;
  // Of causes that explain as much, the earlier is the likelier.
  Cause cause =
      std::ranges::max({LargerInputs(recorded, tail), NewShapes(recorded, tail),
                        OverlappingCallers(recorded, tail), OneOperator(survey.summary, tail)},
                       {}, &Cause::explained);
  if (cause.explained < kMuchOfIt * tail.excess) return;
  cause.finding.message = fmt::format(
      "{:.0f} of {} runs took over {:.0f} times the median, and the slowest took {:.0f} "
      "times the median. {}",
      tail.runs, timed.count, kSlow, timed.most / median, cause.finding.message);
  survey.Add(std::move(cause.finding), std::min(cause.explained, tail.excess) / timed.sum);
}

}  // namespace opmeter::findings
