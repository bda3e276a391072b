#include "report/html/recording.h"

#include <algorithm>
#include <ranges>

namespace opmeter {
namespace {

Json MemoryOverTime(const RecordedProcess& process) {
  constexpr std::size_t kMostPoints = 400;
  const std::size_t stride = process.resident_bytes.size() / kMostPoints + 1;
  std::vector<std::pair<std::int64_t, std::uint64_t>> points;
  std::size_t seen = 0;
  for (const auto& [at, bytes] : process.resident_bytes) {
    if (seen++ % stride == 0) points.emplace_back(at.count(), bytes);
    points.back().second = std::max(points.back().second, bytes);
  }
  return {{"pid", process.pid}, {"end", process.latest.count()}, {"points", points}};
}

Json FailedRunFigures(const FailedRun* failed) {
  const RecordedEvent& run = failed->run;
  return {{"number", run.metadata2 + 1},
          {"session", run.metadata1},
          {"pid", run.pid},
          {"shape", run.name},
          {"start_unix_ms", failed->start_unix_ns / 1'000'000},
          {"duration", run.duration.count()}};
}

}  // namespace

Json TrafficFigures(const Recorded& recorded) {
  constexpr std::size_t kMostBands = 16;
  constexpr std::size_t kMostProcesses = 8;
  auto processes = recorded.processes;
  std::erase_if(processes, [](const auto& one) { return one->resident_bytes.empty(); });
  std::ranges::stable_sort(processes, std::greater(),
                           [](const auto& one) { return one->peak_bytes.value_or(0); });
  const std::size_t shown = std::min(processes.size(), kMostProcesses);
  return {{"sizes", ListOf(SizeBands(recorded, kMostBands),
                           [](const SizeBand& band) -> Json {
                             const RecordedRuns& runs = band.all.runs;
                             return {{"from", band.least->example},
                                     {"to", band.most->example},
                                     {"elements", band.all.elements},
                                     {"runs", runs.total()},
                                     {"failed", runs.failed},
                                     {"median", OrNull(runs.latency.median)},
                                     {"most", OrNull(runs.latency.max)},
                                     {"time", runs.time.count()}};
                           })},
          {"memory", ListOf(processes | std::views::take(shown),
                            [](const auto& one) { return MemoryOverTime(*one); })},
          {"more_processes", processes.size() - shown}};
}

Json FailureFigures(const Recorded& recorded) {
  constexpr std::size_t kMostRuns = 100;
  constexpr std::size_t kMostKinds = 12;
  if (recorded.runs.failed == 0) return {};
  std::vector<const FailedRun*> runs;
  for (const FailedRun& one : recorded.failed) runs.push_back(&one);
  std::ranges::stable_sort(runs, {}, &FailedRun::start_unix_ns);
  if (runs.size() > kMostRuns) runs.erase(runs.begin(), runs.end() - kMostRuns);

  std::vector<const RecordedShape*> shapes;
  for (const RecordedShape& shape : recorded.shapes) {
    if (shape.runs.failed > 0) shapes.push_back(&shape);
  }
  std::ranges::stable_sort(shapes, std::greater(),
                           [](const RecordedShape* shape) { return shape->runs.failed; });
  return {{"runs", ListOf(runs, FailedRunFigures)},
          {"kept", recorded.failed.size()},
          {"several_sessions", recorded.sessions.size() > 1 || recorded.processes.size() > 1},
          {"shapes", ListOf(shapes | std::views::take(kMostKinds),
                            [](const RecordedShape* shape) -> Json {
                              return {{"shape", shape->name},
                                      {"failed", shape->runs.failed},
                                      {"runs", shape->runs.total()}};
                            })},
          {"more_shapes", Beyond(shapes.size(), kMostKinds)},
          {"more_errors", Beyond(recorded.errors.size(), kMostKinds)},
          {"errors",
           ListOf(recorded.errors | std::views::take(kMostKinds), [](const auto& error) -> Json {
             return {{"type", error.first},
                     {"count", error.second.count},
                     {"latest", error.second.latest}};
           })}};
}

}  // namespace opmeter
