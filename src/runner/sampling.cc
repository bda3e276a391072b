#include "runner/sampling.h"

#include <algorithm>

#include "analysis/statistics.h"
#include "formats/files.h"
#include "formats/tflite/events.h"
#include "profile/merge.h"
#include "profile/timeline.h"

namespace opmeter {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

void Append(std::vector<Nanos>& times, const worker::Timings& more) {
  times.insert(times.end(), more.latencies.begin(), more.latencies.end());
}

// Repeats `batch`, which is given how many runs it may make and gives how many it made.
Status Repeat(const Effort& effort, const std::function<void(double)>& progress, auto batch) {
  const Nanos start = Now();
  std::uint64_t runs = 0;
  while (runs < effort.fewest_runs || (runs < effort.most_runs && Now() - start < effort.time)) {
    progress(MeanNanos(Now() - start) / effort.time);
    OPMETER_ASSIGN(const std::size_t made, batch(effort.most_runs - runs));
    runs += made;
  }
  return {};
}

Result<Profile> ReadFolder(const fs::path& folder) {
  const auto unreadable = [](std::string_view why) {
    return Status(Code::kFailed, Origin::kRuntime, why)
        .WithContext("the runtime's profile cannot be read (is TMPDIR full?)");
  };
  std::vector<fs::path> files(fs::directory_iterator(folder), {});
  if (files.empty()) return unreadable("it wrote none");
  std::ranges::sort(files);
  Profile all;
  for (const fs::path& file : files) {
    Result<std::vector<Profile>> profiles = ReadProfileFiles({&file, 1});
    if (!profiles.ok()) return unreadable(profiles.status().message());
    if (std::ranges::count(profiles->front().warnings, "truncated", &Warning::code) > 0)
      return unreadable("it is cut short");
    if (all.runs.empty()) {
      all = std::move(profiles->front());
    } else {
      AppendRuns(all, profiles->front());
    }
  }
  return all;
}

void DropFirstRun(Profile& profile) {
  if (profile.runs.size() < 2) return;
  std::erase_if(profile.spans, [](const Span& span) { return span.run == RunId{0}; });
  profile.runs.erase(profile.runs.begin());
  ArrangeTimeline(profile);
}

}  // namespace

Result<Sample> TakeSample(Worker& worker, const worker::Loaded& loaded, const fs::path& folder,
                          std::span<const std::vector<Tensor>> cases, const Effort& effort,
                          const std::function<void(double)>& progress) {
  constexpr Nanos kBatch = 200ms;
  // A session that cannot profile single runs has all of its profiled runs first.
  const bool is_mixed = loaded.profiles_single_runs;
  const std::size_t steps = cases.size() * (is_mixed ? 1 : 2);
  const Effort each = {std::max(effort.time / static_cast<int>(steps), Nanos(1)),
                       effort.fewest_runs,
                       std::max(effort.most_runs / cases.size(), effort.fewest_runs)};
  Sample sample{.cases = std::vector<ProfiledCase>(cases.size())};
  std::uint32_t profiled = 0;
  for (std::size_t step = 0; step < steps; ++step) {
    if (step == cases.size()) OPMETER_TRY(worker.Ask(worker::EndProfiling{}).status());
    OPMETER_TRY(worker.Ask(worker::SetInputs{cases[step % cases.size()]}).status());
    OPMETER_TRY(worker.Ask(worker::RunMany{1}).status());
    ProfiledCase& one = sample.cases[step % cases.size()];
    one.reference_latencies.clear();
    const auto report = [&](double done) {
      progress((static_cast<double>(step) + done) / static_cast<double>(steps));
    };
    OPMETER_TRY(Repeat(each, report, [&](std::uint64_t most) -> Result<std::size_t> {
      OPMETER_ASSIGN(const worker::Timings timings,
                     is_mixed ? worker.Ask(worker::ProfileMany{most, kBatch})
                              : worker.Ask(worker::RunMany{most, kBatch}));
      Append(one.reference_latencies, timings);
      return timings.latencies.size();
    }));
    if (step >= cases.size()) continue;
    // There each case's first run is profiled too, and only the very first is dropped.
    one.first_run = profiled + (is_mixed || step == 0 ? 0 : 1);
    one.runs = static_cast<std::uint32_t>(one.reference_latencies.size());
    profiled = one.first_run + one.runs;
  }
  OPMETER_ASSIGN(sample.profile, CollectProfile(worker, loaded, folder));
  return sample;
}

Result<Profile> CollectProfile(Worker& worker, const worker::Loaded& loaded,
                               const fs::path& folder) {
  worker::Trace trace;
  if (loaded.profiles_single_runs) {
    OPMETER_ASSIGN(trace, worker.Ask(worker::EndProfiling{}));
  }
  if (!trace.runs.empty()) return tflite::ProfileOfEvents(trace.runs);
  OPMETER_ASSIGN(Profile profile, ReadFolder(folder));
  if (!loaded.profiles_single_runs) DropFirstRun(profile);
  // The worker saw every run succeed.
  for (Run& run : profile.runs) run.failed = false;
  profile.part = Part::kWhole;
  profile.source.file.clear();
  return profile;
}

}  // namespace opmeter
