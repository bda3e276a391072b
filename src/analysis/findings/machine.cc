// Findings about the cores that a model had.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analysis/findings/survey.h"
#include "core/profile/recorded.h"

namespace opmeter::findings {
namespace {

std::string Cores(double count) {
  return fmt::format("{:.3g} core{}", count, count == 1 ? "" : "s");
}

int WholeCores(double quota) { return static_cast<int>(std::clamp(quota, 1.0, 1e6)); }

void LookAtConditions(Survey& survey, const Conditions& conditions) {
  constexpr double kNoisy = 0.1;
  if (conditions.wall <= Nanos(0)) return;
  const int threads = survey.summary.source.threads;
  const int cores = conditions.usable_cores;
  const auto of_wall = [&](Nanos time, int among) {
    return std::min(MeanNanos(time) / conditions.wall / std::max(among, 1), 1.0);
  };
  const double throttled = of_wall(conditions.throttled, 1);
  const double queued = of_wall(conditions.queued, threads);
  const double stolen = of_wall(conditions.stolen, cores);
  const auto with_threads = [&](int count) {
    return survey.Compare({"--b-threads", std::to_string(count)});
  };
  if (throttled >= kWorthwhile && conditions.core_quota) {
    const int fitting = WholeCores(*conditions.core_quota);
    survey.Add(
        {"throttled",
         fmt::format("The container is limited to {}, and was paused for about {} of the time",
                     Cores(*conditions.core_quota), Percent(throttled)),
         threads > fitting
             ? fmt::format("Raise the CPU limit, or use {} of the {} threads.", fitting, threads)
             : "Raise the CPU limit, or move other work out of the container.",
         threads > fitting ? with_threads(fitting) : std::vector<std::string>()},
        throttled);
  }
  if (threads > cores) {
    survey.Add({"too_many_threads",
                fmt::format("{} threads share {}, and each waited for a core {} of the time",
                            threads, Cores(cores), Percent(queued)),
                fmt::format("Set the thread count to {}.", cores), with_threads(cores)},
               queued);
  }
  // A CPU quota or too many threads also make a thread wait, so blame other programs only if
  // neither was found.
  if (survey.found.empty() && threads > 0 && queued + stolen >= kNoisy) {
    survey.Add(
        {"noisy_machine",
         fmt::format("{} kept the model off its cores for {} of the time, so these "
                     "figures are too high",
                     stolen > queued ? "Other virtual machines" : "Other programs",
                     Percent(std::min(queued + stolen, 1.0))),
         "Measure again on an idle machine. `opmeter compare` stays reliable under such load."},
        queued + stolen);
  }
  survey.is_disturbed = !survey.found.empty();
}

// The most processes of one host that were alive at once, and one of them.
std::pair<int, const RecordedProcess*> LargestCrowd(
    const std::vector<const RecordedProcess*>& all) {
  std::map<std::string_view, std::multimap<std::int64_t, const RecordedProcess*>> starts;
  for (const RecordedProcess* one : all) starts[one->host].emplace(one->start_unix_ns, one);
  std::pair<int, const RecordedProcess*> largest(0, nullptr);
  for (const auto& [host, processes] : starts) {
    std::multiset<std::int64_t> ends;
    for (const auto& [start, one] : processes) {
      ends.erase(ends.begin(), ends.lower_bound(start));
      ends.insert(one->latest_unix_ns);
      if (std::ssize(ends) > largest.first) largest = {static_cast<int>(ends.size()), one};
    }
  }
  return largest;
}

void LookAtProcesses(Survey& survey, const Recorded& recorded) {
  const int threads = recorded.threads.value_or(1);
  if (threads < 2) return;
  std::set<std::int64_t> with_pool;
  std::set<std::int64_t> forked;
  for (const RecordedSession& session : recorded.sessions) {
    if (session.runs > 0) (session.inherited ? forked : with_pool).insert(session.pid);
  }
  if (!forked.empty()) {
    survey.found.push_back(
        {"session_before_fork",
         fmt::format("{} ran a session that was created before a fork, so {} of the session's {} "
                     "threads do not exist there",
                     forked.size() == 1 ? "A process" : fmt::format("{} processes", forked.size()),
                     threads - 1, threads),
         "Create the session in each worker: with gunicorn, leave out --preload. Or use one "
         "thread, and keep sharing the session's memory."});
  }
  std::vector<const RecordedProcess*> processes;
  for (const auto& process : recorded.processes) {
    if (with_pool.contains(process->pid)) processes.push_back(process.get());
  }
  const auto [crowd, one] = LargestCrowd(processes);
  if (one == nullptr || !one->usable_cores) return;
  const int cores = *one->usable_cores;
  const std::string who = crowd == 1
                              ? fmt::format("{} threads", threads)
                              : fmt::format("{} processes of {} threads each", crowd, threads);
  const auto set_threads = [&, workers = crowd](int among) {
    return fmt::format("the thread count{} to {}", workers == 1 ? "" : " of each process",
                       std::max(among / workers, 1));
  };
  const double wanted = static_cast<double>(crowd) * threads;
  if (const double quota = one->core_quota.value_or(cores);
      quota < cores && wanted > std::ceil(quota)) {
    survey.found.push_back(
        {"throttled",
         fmt::format("{} share a container that is limited to {}, so the container is paused "
                     "whenever they stay busy",
                     who, Cores(quota)),
         fmt::format("Raise the CPU limit, or set {}.", set_threads(WholeCores(quota)))});
  } else if (wanted > cores) {
    survey.found.push_back(
        {"too_many_threads",
         fmt::format("{} share {}{}", who, Cores(cores),
                     crowd == 1 ? "" : ", unless they are pinned to different cores"),
         fmt::format("Set {}.", set_threads(cores))});
  }
}

}  // namespace

void LookAtMachine(Survey& survey) {
  const std::optional<Measurement>& measured = survey.profile.measurement;
  if (measured && measured->conditions) LookAtConditions(survey, *measured->conditions);
  if (survey.summary.recorded) LookAtProcesses(survey, *survey.summary.recorded);
}

}  // namespace opmeter::findings
