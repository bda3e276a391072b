#include "runner/diagnosis.h"

#include "runner/installation.h"
#include "runner/machine.h"
#include "runner/worker_process.h"

namespace opmeter {
namespace {

Status ExamineOnnxRuntime(const std::filesystem::path& given, RuntimeDiagnosis& runtime) {
  OPMETER_ASSIGN(const RuntimeLocation location, FindOnnxRuntime(given));
  runtime.library = location.library;
  runtime.found_in = location.found_in;
  runtime.plugins = {location.plugins.begin(), location.plugins.end()};
  OPMETER_ASSIGN(Worker worker, Worker::Start({}));
  OPMETER_ASSIGN(RuntimeFacts facts, worker.Ask(worker::Describe{location.library}));
  runtime.version = std::move(facts.version);
  runtime.backends = std::move(facts.backends);
  return {};
}

}  // namespace

Diagnosis Diagnose(const std::filesystem::path& runtime_library) {
  RuntimeDiagnosis runtime{.name = "onnxruntime"};
  runtime.problem = ExamineOnnxRuntime(runtime_library, runtime).message();
  return {DescribeMachine(), {std::move(runtime)}};
}

}  // namespace opmeter
