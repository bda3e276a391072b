#include "measure/diagnosis.h"

#include <algorithm>

#include "measure/machine.h"
#include "measure/target/agent_files.h"
#include "measure/target/sending.h"
#include "measure/target/worker.h"
#include "runtimes/driver.h"

namespace opmeter {
namespace {

namespace fs = std::filesystem;

// A build lists a backend whether or not its libraries and a device are there.
Result<BackendFacts> TryBackend(WorkerOptions options, const Driver& driver,
                                const RuntimeLocation& location, const std::string& backend) {
  IdleModel idle = driver.idle_model({}, 1);
  agent::Load load{.config = std::move(idle.config)};
  load.config.runtime = driver.info.name;
  load.config.options.Set(kRuntimeLib, location.library);
  load.config.options.Set(kBackendName, backend);
  load.cache = options.target->NewCache();
  OPMETER_ASSIGN(const SentModel sent, SendModel(*options.target, idle.bytes));
  load.stored = sent.stored;
  options.library_folders = location.library_folders;
  OPMETER_ASSIGN(Worker worker, Worker::Start(std::move(options)));
  OPMETER_ASSIGN(agent::Loaded loaded, worker.Ask(std::move(load)));
  return std::move(loaded.backend);
}

Status Examine(const WorkerOptions& options, const Driver& driver, const fs::path& given,
               RuntimeDiagnosis& runtime) {
  const RuntimeInfo& info = driver.info;
  OPMETER_ASSIGN(const RuntimeLocation location, Locate(*options.target, info, given));
  runtime.library = location.library;
  runtime.found_in = location.found_in;
  runtime.version = location.version;
  runtime.plugins = location.plugins;
  OPMETER_ASSIGN(Worker worker, Worker::Start(options));
  OPMETER_ASSIGN(agent::RuntimeFacts facts,
                 worker.Ask(agent::Describe{runtime.name, location.library}));
  if (!facts.version.empty()) runtime.version = std::move(facts.version);
  for (const std::string& backend : facts.backends) {
    if (backend != "cpu" && backend != info.unraced_backend && driver.idle_model != nullptr) {
      const Result<BackendFacts> loaded = TryBackend(options, driver, location, backend);
      if (!loaded.ok()) {
        std::string_view why = loaded.status().message();
        if (const std::string flag = "--backend " + backend + ": "; why.starts_with(flag))
          why.remove_prefix(flag.size());
        runtime.unusable[backend] = why;
        continue;
      }
      if (!loaded->device.empty()) runtime.devices[backend] = loaded->device;
    }
    runtime.backends.push_back(backend);
  }
  return {};
}

// A file is of the runtime that it is named for, or else of the first runtime. A folder is of any
// runtime, and so is a path on another machine.
bool Concerns(const fs::path& given, bool is_local, const Driver& driver) {
  if (std::error_code absent; given.empty() || !is_local || fs::is_directory(given, absent))
    return true;
  const auto named = std::ranges::find_if(Drivers(), [&](const Driver* one) {
    const std::string_view library = one->info.library;
    return given.filename().native().starts_with(library.substr(0, library.find_first_of("_.")));
  });
  return &driver == (named == Drivers().end() ? Drivers().front() : *named);
}

}  // namespace

Diagnosis Diagnose(const WorkerOptions& options, const fs::path& runtime_library) {
  const Target& target = *options.target;
  Diagnosis diagnosis{target.machine().description, target.name(), target.machine().processor};
  for (const auto& [system, file] : AgentsToSend()) diagnosis.agents[system] = file;
  for (const Driver* driver : Drivers()) {
    if (!Concerns(runtime_library, options.target->is_local(), *driver)) continue;
    RuntimeDiagnosis& runtime = diagnosis.runtimes.emplace_back();
    runtime.name = driver->info.name;
    runtime.problem = Examine(options, *driver, runtime_library, runtime).message();
  }
  return diagnosis;
}

}  // namespace opmeter
