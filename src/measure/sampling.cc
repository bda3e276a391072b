#include "measure/sampling.h"

#include <algorithm>

#include "core/profile/merge.h"
#include "core/profile/timeline.h"
#include "formats/formats.h"

namespace opmeter {
namespace {

Result<Profile> ReadOne(std::string bytes) {
  OPMETER_ASSIGN(Input input, Input::FromBytes(std::move(bytes)));
  OPMETER_ASSIGN(std::vector<Profile> profiles, ReadProfiles(input));
  if (std::ranges::count(profiles[0].warnings, "truncated", &Warning::code) > 0)
    return BadInput("the file is cut short");
  return std::move(profiles[0]);
}

// The files come a few at a time, since together they can be far larger than their profile.
Result<Profile> ReadFiles(Worker& worker) {
  const auto unreadable = [](std::string_view why) {
    return Status(Code::kFailed, Origin::kRuntime, why)
        .WithContext("the runtime's profile cannot be read (is TMPDIR full?)");
  };
  Profile all;
  while (true) {
    OPMETER_ASSIGN(agent::Profiles taken, worker.Ask(agent::TakeProfiles{}));
    if (taken.files.empty()) break;
    for (std::string& file : taken.files) {
      Result<Profile> profile = ReadOne(std::move(file));
      if (!profile.ok()) return unreadable(profile.status().message());
      if (all.runs.empty()) {
        all = *std::move(profile);
      } else {
        AppendRuns(all, *profile);
      }
    }
  }
  if (all.runs.empty()) return unreadable("the runtime wrote no profile");
  return all;
}

void DropFirstRun(Profile& profile) {
  if (profile.runs.size() < 2) return;
  std::erase_if(profile.spans, [](const Span& span) { return span.run == RunId{0}; });
  profile.runs.erase(profile.runs.begin());
  ArrangeTimeline(profile);
}

}  // namespace

Result<Sample> TakeSample(const Driver& driver, LoadedWorker& side,
                          std::span<const std::vector<Tensor>> cases, const Effort& effort,
                          const std::function<void(double)>& progress) {
  Worker& worker = side.worker;
  // A session that cannot profile single runs has all of its profiled runs first.
  const bool is_mixed = side.loaded.profiles_single_runs;
  const std::size_t steps = cases.size() * (is_mixed ? 1 : 2);
  const Effort each = {std::max(effort.time / static_cast<int>(steps), Nanos(1)),
                       effort.fewest_runs,
                       std::max(effort.most_runs / cases.size(), effort.fewest_runs)};
  Sample sample{.cases = std::vector<ProfiledCase>(cases.size())};
  std::uint32_t profiled = 0;
  Script script;
  for (std::size_t step = 0; step < steps; ++step) {
    if (step == cases.size()) script.Ask(worker, agent::EndProfiling{});
    script.SetInputs(worker, cases[step % cases.size()]);
    script.Ask(worker,
               agent::RunMany{.lead_in = is_mixed && step == 0 ? worker.time_to_wake() : Nanos(0)});
    const auto take = [&, step](agent::Timings timings) {
      ProfiledCase& one = sample.cases[step % cases.size()];
      one.reference_latencies = std::move(timings.latencies);
      if (step >= cases.size()) return;
      // A session that profiles every run has each case's first run too, and only the very first is
      // dropped.
      one.first_run = profiled + (is_mixed || step == 0 ? 0 : 1);
      one.runs = static_cast<std::uint32_t>(one.reference_latencies.size());
      profiled = one.first_run + one.runs;
    };
    if (is_mixed) {
      script.Ask(worker, agent::ProfileMany{each.most_runs, each.time, each.fewest_runs}, take);
    } else {
      script.Ask(
          worker,
          agent::RunMany{.runs = each.most_runs, .time = each.time, .fewest = each.fewest_runs},
          take);
    }
  }
  if (effort.afterwards > Nanos(0)) {
    script.Ask(worker, agent::RunMany{agent::kMaxRuns, effort.afterwards},
               [&](agent::Timings timings) { sample.afterwards = std::move(timings.latencies); });
  }
  const Nanos start = Now();
  OPMETER_TRY(std::move(script).Run([&] { progress(MeanNanos(Now() - start) / effort.time); }));
  OPMETER_ASSIGN(sample.profile, CollectProfile(driver, side));
  return sample;
}

Result<Profile> CollectProfile(const Driver& driver, LoadedWorker& side) {
  auto& [worker, loaded] = side;
  if (driver.profile_of_events != nullptr) {
    OPMETER_ASSIGN(const agent::Profiles taken, worker.Ask(agent::TakeProfiles{}));
    return driver.profile_of_events(taken.runs);
  }
  OPMETER_ASSIGN(Profile profile, ReadFiles(worker));
  if (!loaded.profiles_single_runs) DropFirstRun(profile);
  // The worker saw every run succeed.
  for (Run& run : profile.runs) run.failed = false;
  profile.part = Part::kWhole;
  return profile;
}

}  // namespace opmeter
