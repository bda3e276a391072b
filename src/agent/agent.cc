#include "agent/agent.h"

#include <fmt/format.h>

#include "agent/folders.h"
#include "agent/installation.h"
#include "agent/os/os.h"
#include "agent/roof/cache.h"

namespace opmeter::agent {
namespace {

std::filesystem::path FolderOf(WorkerId worker) { return fmt::format("worker-{}", worker.number); }

Reply DoneUnless(Status status) { return status.ok() ? Done() : ToReply<Done>(std::move(status)); }

}  // namespace

void Agent::Serve() {
  for (Status sent = desk_.Greet(); sent.ok();) {
    Result<Request> request = desk_.Receive<Request>();
    if (!request.ok()) return;
    sent = desk_.Send(std::visit([this](auto& one) { return this->Handle(one); }, *request));
  }
}

Reply Agent::Handle(const DescribeMachine& /*request*/) {
  return MachineFacts{os::DescribeMachine(), os::CountCores(),
                      os::HasFeature("vnni") || os::HasFeature("asimddp")};
}

Reply Agent::Handle(const Locate& request) {
  Result<const Loader*> loader = LoaderOf(request.runtime);
  return ToReply(loader.ok() ? FindRuntime(**loader, request.given) : std::move(loader).status());
}

Reply Agent::Handle(const GiveRoof& request) {
  return request.measures ? MeasureRoof(request.threads) : CachedRoof(request.threads);
}

Reply Agent::Handle(const StoreFile& request) {
  return DoneUnless(scratch_.Append(request.file, request.bytes));
}

Reply Agent::Handle(const StartWorker& request) {
  Result<std::unique_ptr<WorkerProcess>> worker = WorkerProcess::Start(request);
  if (!worker.ok()) return DoneUnless(std::move(worker).status());
  workers_[++workers_started_] = *std::move(worker);
  return WorkerId{workers_started_};
}

Reply Agent::Handle(AskWorker& request) {
  if (Load* const load = std::get_if<Load>(&request.request)) {
    if (Status error = ArrangeSite(request.worker, *load); !error.ok())
      return DoneUnless(std::move(error));
  }
  Reply reply = workers_.at(request.worker.number)->Ask(request.request, desk_, desk_input_);
  if (Status error = AddFiles(request.worker, request.request, reply); !error.ok())
    return DoneUnless(std::move(error));
  return reply;
}

Reply Agent::Handle(const PauseWorker& request) {
  workers_.at(request.worker.number)->Pause();
  return Done();
}

Reply Agent::Handle(const ReadCounters& request) {
  return workers_.at(request.worker.number)->ReadCounters();
}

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
          .is_confined = os::IsConfined()};
  scratch_.Remove(FolderOf(worker));
  if (load.stored) {
    OPMETER_ASSIGN(site.model, scratch_.PathOf(*load.stored));
  }
  if (load.can_profile) {
    OPMETER_ASSIGN(site.profile_folder, scratch_.Folder(FolderOf(worker) / "profiles"));
  }
  if (load.saves_graph) {
    OPMETER_ASSIGN(const auto folder, scratch_.Folder(FolderOf(worker) / "graph"));
    site.graph_file = folder / "executed";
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
    if (const auto files = EntriesStartingWith(folder, ""); !files.empty()) {
      OPMETER_ASSIGN(profiles->file, TakeFile(files.front()));
    }
  }
  return {};
}

}  // namespace opmeter::agent
