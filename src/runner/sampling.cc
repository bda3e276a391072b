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
                          const Effort& effort, const std::function<void(double)>& progress) {
  constexpr Nanos kBatch = 200ms;
  Sample sample;
  OPMETER_TRY(worker.Ask(worker::RunMany{1}).status());
  if (loaded.profiles_single_runs) {
    OPMETER_TRY(Repeat(effort, progress, [&](std::uint64_t most) -> Result<std::size_t> {
      OPMETER_ASSIGN(const auto timings, worker.Ask(worker::ProfileMany{most, kBatch}));
      Append(sample.reference, timings);
      return timings.latencies.size();
    }));
  } else {
    const Effort half = {std::max(effort.time / 2, Nanos(1)), effort.fewest_runs, effort.most_runs};
    const auto run = [&](std::uint64_t most) -> Result<std::size_t> {
      OPMETER_ASSIGN(const auto timings, worker.Ask(worker::RunMany{most, kBatch}));
      Append(sample.reference, timings);
      return timings.latencies.size();
    };
    OPMETER_TRY(Repeat(half, [&](double done) { progress(done / 2); }, run));
    OPMETER_TRY(worker.Ask(worker::EndProfiling{}).status());
    sample.reference.clear();
    OPMETER_TRY(Repeat(half, [&](double done) { progress((1 + done) / 2); }, run));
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
