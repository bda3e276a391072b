#include "agent/agent.h"

#include <fmt/format.h>

#include <algorithm>

#include "agent/folders.h"
#include "agent/installation.h"
#include "agent/os/os.h"
#include "agent/roof/cache.h"
#include "agent/schedule.h"
#include "base/os_control_group.h"

namespace opmeter::agent {
namespace {

std::filesystem::path FolderOf(WorkerId worker) { return fmt::format("worker-{}", worker.number); }

}  // namespace

void Agent::Serve() {
  if (!Greet()) return;
  while (std::optional<Requests> requests = desk_.channel.Receive<Requests>()) {
    for (Request& request : *requests) {
      const Reply reply = std::visit([this](auto& one) { return this->Handle(one); }, request);
      const bool is_last = &request == &requests->back() || std::holds_alternative<Failure>(reply);
      // Whatever carries a reply to the desk would take a core from the next runs.
      if (!desk_.channel.Send(reply, !is_last)) return;
      if (is_last) break;
    }
  }
}

bool Agent::Greet() {
  desk_.channel.SetPatience(std::chrono::minutes(1));
  if (!desk_.channel.Write(fmt::format("{}{}\n", kAgentGreeting, kProtocolVersion))) return false;
  std::optional<std::string> line = "";
  while (line && line != kDeskGreeting) line = desk_.channel.ReadLine();
  return line.has_value();
}

Reply Agent::Handle(const Hello& request) {
  desk_.channel.SetPatience(request.patience.value_or(Nanos::max()));
  if (request.patience) {
    desk_.channel.KeepAlive();
    models_.KeepForLater();
  }
  return MachineFacts{os::DescribeMachine(),
                      os::CountCores(),
                      os::HasFeature("vnni") || os::HasFeature("asimddp"),
                      os::AvailableMemory(),
                      os::ReadProcessorState(),
                      os::kCpuTimeStep};
}

Reply Agent::Handle(const Locate& request) {
  Result<const Loader*> loader = LoaderOf(request.runtime);
  return ToReply(loader.ok() ? FindRuntime(**loader, request.given) : std::move(loader).status());
}

Reply Agent::Handle(const GiveRoof& request) {
  return request.measures ? MeasureRoof(request.threads) : CachedRoof(request.threads);
}

Reply Agent::Handle(const FindModel& request) { return ToReply(models_.Find(request)); }

Reply Agent::Handle(const StoreFile& request) { return ToReply(models_.Append(request)); }

Reply Agent::Handle(HoldInputs& request) {
  inputs_[request.hash] = SetInputs{std::move(request.tensors)};
  return Done();
}

Reply Agent::Handle(const DropAllInputs& /*request*/) {
  inputs_.clear();
  return Done();
}

Reply Agent::Handle(const StartWorker& request) {
  Result<std::unique_ptr<WorkerProcess>> worker = WorkerProcess::Start(program_, request, desk_);
  if (!worker.ok()) return ToReply(worker.status());
  workers_[++workers_started_] = *std::move(worker);
  return WorkerId{workers_started_};
}

Reply Agent::Handle(AskWorker& request) {
  if (Load* const load = std::get_if<Load>(&request.request)) {
    if (const Status error = ArrangeSite(request.worker, *load); !error.ok()) return ToReply(error);
  }
  Reply reply = WorkerOf(request.worker).Ask(request.request);
  const Status error = AddFiles(request.worker, request.request, reply);
  return error.ok() ? std::move(reply) : ToReply(error);
}

Reply Agent::RunOn(WorkerId worker, std::uint64_t hash, std::uint64_t runs) {
  WorkerRequest& held = inputs_.at(hash);
  std::get<SetInputs>(held).runs = runs;
  return WorkerOf(worker).Ask(held);
}

Reply Agent::Handle(const UseInputs& request) {
  Reply reply = RunOn(request.worker, request.hash, 0);
  return std::holds_alternative<Timings>(reply) ? Done() : std::move(reply);
}

Reply Agent::Handle(const RunEach& request) {
  const Nanos start = Now();
  Timings all;
  for (auto next = request.inputs.begin(); next != request.inputs.end();) {
    const auto first = next;
    next = std::find_if(first, request.inputs.end(), [&](auto hash) { return hash != *first; });
    Reply reply = RunOn(request.worker, *first, next - first);
    if (!std::holds_alternative<Timings>(reply)) return reply;
    all.Add(std::get<Timings>(reply));
  }
  all.wall_time = Now() - start;
  return all;
}

Reply Agent::RunCycles(const MeasureLatency& request, const RunMany& batch, std::uint64_t& done) {
  Timings all;
  do {
    RunEach cycle{request.worker};
    cycle.inputs.resize(
        std::min<std::uint64_t>(request.cycle.size(), batch.runs - all.latencies.size()));
    for (std::uint64_t& hash : cycle.inputs) hash = request.cycle[done++ % request.cycle.size()];
    Reply reply = Handle(cycle);
    if (!std::holds_alternative<Timings>(reply)) return reply;
    all.Add(std::get<Timings>(reply));
  } while (all.latencies.size() < batch.runs && all.wall_time < batch.time);
  return all;
}

Reply Agent::Handle(const MeasureLatency& request) {
  WorkerProcess& worker = WorkerOf(request.worker);
  std::uint64_t done = 0;
  Reply last;
  const auto run = [&](const RunMany& batch) -> Result<Timings> {
    last = request.cycle.empty() ? worker.Ask(batch) : RunCycles(request, batch, done);
    OPMETER_CHECK(std::holds_alternative<Timings>(last));
    return std::get<Timings>(std::move(last));
  };
  const auto report = [&](Batch batch) {
    batch.peak_memory_bytes = worker.PeakMemory();
    // If the desk has gone, the next batch will show that.
    desk_.channel.Send(Reply(std::move(batch)));
  };
  return FollowSchedule(request.first_run, request.budget, run, report).ok() ? Done() : last;
}

Reply Agent::Handle(const PauseWorker& request) {
  WorkerOf(request.worker).Pause();
  return Done();
}

Reply Agent::Handle(const ReadCounters& request) { return WorkerOf(request.worker).ReadCounters(); }

Reply Agent::Handle(const StopWorker& request) {
  workers_.erase(request.worker.number);
  scratch_.Remove(FolderOf(request.worker));
  return Done();
}

Status Agent::ArrangeSite(WorkerId worker, Load& load) {
  Site& site = load.site;
  site = {.model = load.config.model,
          .cores = os::CountCores(),
          .physical_cores = os::CountPhysicalCores(),
          .is_confined = os::IsConfined(),
          .frees_at_once = load.frees_at_once};
  scratch_.Remove(FolderOf(worker));
  if (load.stored) {
    OPMETER_ASSIGN(const auto path, models_.PathOf(*load.stored));
    site.model = path.string();
  }
  if (load.can_profile) {
    OPMETER_ASSIGN(site.profile_folder, scratch_.Folder(FolderOf(worker) / "profiles"));
  }
  if (load.saves_graph) {
    OPMETER_ASSIGN(const std::filesystem::path folder, scratch_.Folder(FolderOf(worker) / "graph"));
    site.graph_file = (folder / "executed").string();
  }
  if (load.config.decoder) {
    OPMETER_ASSIGN(site.state_folder, scratch_.Folder(FolderOf(worker) / "state"));
  }
  if (load.cache != 0) {
    OPMETER_ASSIGN(site.cache_folder, scratch_.Folder(fmt::format("cache-{}", load.cache)));
  }
  return {};
}

Status Agent::AddFiles(WorkerId worker, const WorkerRequest& request, Reply& reply) {
  if (Loaded* const loaded = std::get_if<Loaded>(&reply)) {
    const std::string& file = std::get<Load>(request).site.graph_file;
    if (file.empty()) return {};
    OPMETER_ASSIGN(loaded->executed_graph, TakeFile(file));
    // The graph's weights are beside it, and are not needed.
    scratch_.Remove(FolderOf(worker) / "graph");
  } else if (Profiles* const profiles = std::get_if<Profiles>(&reply)) {
    OPMETER_ASSIGN(const auto folder, scratch_.Folder(FolderOf(worker) / "profiles"));
    // Together they can be far larger than their profile.
    constexpr std::size_t kEnough = 8 << 20;
    std::size_t bytes = 0;
    for (const std::filesystem::path& file : EntriesStartingWith(folder, "")) {
      OPMETER_ASSIGN(profiles->files.emplace_back(), TakeFile(file));
      bytes += profiles->files.back().size();
      if (bytes >= kEnough) break;
    }
  }
  return {};
}

}  // namespace opmeter::agent
