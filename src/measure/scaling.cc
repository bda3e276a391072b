#include "measure/scaling.h"

#include <algorithm>
#include <deque>
#include <map>

#include "analysis/operator_times.h"
#include "core/profile/statistics.h"
#include "measure/sampling.h"

namespace opmeter {
namespace {

using namespace std::chrono_literals;

constexpr Effort kEffort = {400ms, 5, 30};

bool IsWorthIt(const Options& given, int threads, const Measurement& measured) {
  // A run on one thread takes no longer than the CPU time of one on many, and a round is three.
  const Nanos longest =
      measured.load + static_cast<int>(1 + 3 * kEffort.fewest_runs) * measured.cpu_per_run;
  return threads != 1 && BackendKey(given.Text(kBackendName)) == "cpu" &&
         Median(measured.latencies) >= 200us && longest <= 4s;
}

Result<Sample> SampleOnOneThread(SessionConfig config, const WorkerOptions& worker,
                                 const std::vector<Tensor>& inputs) {
  config.options.Set(kThreads, 1);
  OPMETER_ASSIGN(Setup setup, Prepare(config, worker, Stepping::kNever));
  setup.load.can_profile = true;
  OPMETER_ASSIGN(LoadedWorker side, Load(setup, setup.load));
  return TakeSample(*setup.driver, side, {&inputs, 1}, kEffort, [](double) {});
}

}  // namespace

void AddOneThreadTimes(const SessionConfig& given, const WorkerOptions& worker,
                       const std::vector<Tensor>& inputs, Profile& profile) {
  std::optional<Measurement>& measured = profile.measurement;
  if (!measured || !IsWorthIt(given.options, profile.source.threads, *measured)) return;
  const Result<Sample> sample = SampleOnOneThread(given, worker, inputs);
  if (!sample.ok()) return;
  const Profile& alone = sample->profile;
  const auto runs = alone.runs.ids();
  const Table<OpId, Nanos> times = MedianTimes(alone, {runs.begin(), runs.end()});
  // Operators of one name and type go by their order.
  std::map<std::pair<std::string_view, std::string_view>, std::deque<Nanos>> by_name;
  for (const OpId id : alone.operators.ids())
    by_name[{alone.operators[id].name, alone.operators[id].type}].push_back(times[id]);
  for (Operator& op : profile.operators) {
    std::deque<Nanos>& same = by_name[{op.name, op.type}];
    if (same.empty()) continue;
    op.on_one_thread = same.front();
    same.pop_front();
  }
  measured->on_one_thread = Median(sample->cases[0].reference_latencies);
}

}  // namespace opmeter
