#include "runner/diagnosis.h"

#include <algorithm>

#include "runner/drivers/driver.h"
#include "runner/machine.h"
#include "runner/worker_process.h"

namespace opmeter {
namespace {

namespace fs = std::filesystem;

Status Examine(const Driver& driver, const fs::path& given, RuntimeDiagnosis& runtime) {
  OPMETER_ASSIGN(const RuntimeLocation location, FindRuntime(driver.package, given));
  runtime.library = location.library;
  runtime.found_in = location.found_in;
  runtime.version = location.version;
  runtime.plugins = {location.plugins.begin(), location.plugins.end()};
  OPMETER_ASSIGN(Worker worker, Worker::Start({}));
  OPMETER_ASSIGN(worker::RuntimeFacts facts,
                 worker.Ask(worker::Describe{driver.kind, location.library}));
  if (!facts.version.empty()) runtime.version = std::move(facts.version);
  runtime.backends = std::move(facts.backends);
  return {};
}

// A file is of the runtime that it is named for, or else ONNX Runtime's. A folder is of any.
bool Concerns(const fs::path& given, const Driver& driver) {
  if (std::error_code absent; given.empty() || fs::is_directory(given, absent)) return true;
  const auto* const* named = std::ranges::find_if(kDrivers, [&](const Driver* one) {
    const std::string_view library = one->package.library;
    return given.filename().native().starts_with(library.substr(0, library.find_first_of("_.")));
  });
  return &driver == (named == kDrivers.end() ? &kOnnxRuntimeDriver : *named);
}

}  // namespace

Diagnosis Diagnose(const fs::path& runtime_library) {
  Diagnosis diagnosis{DescribeMachine()};
  for (const Driver* driver : kDrivers) {
    if (!Concerns(runtime_library, *driver)) continue;
    RuntimeDiagnosis& runtime = diagnosis.runtimes.emplace_back();
    runtime.name = driver->package.name;
    runtime.problem = Examine(*driver, runtime_library, runtime).message();
  }
  return diagnosis;
}

}  // namespace opmeter
