#include "report/doctor.h"

#include <memory>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/flag_values.h"
#include "cli/model_flags.h"
#include "measure/diagnosis.h"
#include "report/json.h"

namespace opmeter::cli {

Action DeclareDoctor(CLI::App& command) {
  struct Flags {
    std::string library;
    std::string place;
    bool json = false;
  };
  const auto flags = std::make_shared<Flags>();
  command.description("List the runtimes and backends that are found");
  command
      .add_option("--runtime-lib", flags->library, "Examine this runtime, or virtual environment")
      ->check(NotEmpty())
      ->type_name("PATH");
  DeclareTarget(command, flags->place);
  command.add_flag("--json", flags->json, "Print JSON");
  command.footer(R"(Examples:
  opmeter doctor
  opmeter doctor --runtime-lib other/.venv)");
  return [flags]() -> Result<Exit> {
    WorkerOptions worker;
    OPMETER_ASSIGN(worker.target, Target::Connect(flags->place));
    const Diagnosis diagnosis = Diagnose(worker, flags->library);
    return ExitFor(
        Print(flags->json ? RenderJson(diagnosis) : RenderText(diagnosis, StdoutStyle())));
  };
}

}  // namespace opmeter::cli
