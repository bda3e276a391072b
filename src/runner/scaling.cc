#include "runner/scaling.h"

#include <algorithm>
#include <deque>
#include <map>

#include "analysis/operator_times.h"
#include "analysis/statistics.h"
#include "io/temp_dir.h"
#include "runner/sampling.h"

namespace opmeter {
namespace {

using namespace std::chrono_literals;

constexpr Effort kEffort = {400ms, 5, 30};

bool IsWorthIt(const Source& source, const Measurement& measured) {
  const auto setting = [&](std::string_view name) {
    const auto found = std::ranges::find(source.settings, name, &Setting::name);
    return found == source.settings.end() ? "" : found->value;
  };
  // A run on one thread takes no longer than the CPU time of one on many, and a round is three.
  const Nanos longest =
      measured.load + static_cast<int>(1 + 3 * kEffort.fewest_runs) * measured.cpu_per_run;
  return setting("threads") != "1" && setting("backend") == "cpu" &&
         Median(measured.latencies) >= 200us && longest <= 4s;
}

Result<Sample> SampleOnOneThread(SessionConfig config, const WorkerOptions& worker,
                                 const std::vector<Tensor>& inputs) {
  config.threads = 1;
  OPMETER_ASSIGN(Setup setup, Prepare(config, worker));
  OPMETER_ASSIGN(const TempDir folder, TempDir::Create());
  setup.config.profile_folder = folder.path();
  OPMETER_ASSIGN(LoadedWorker side, Load(setup, setup.config));
  return TakeSample(side.worker, side.loaded, folder.path(), {&inputs, 1}, kEffort, [](double) {});
}

}  // namespace

void AddOneThreadTimes(const SessionConfig& given, const WorkerOptions& worker,
                       const std::vector<Tensor>& inputs, Profile& profile) {
  std::optional<Measurement>& measured = profile.measurement;
  if (!measured || !IsWorthIt(profile.source, *measured)) return;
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
