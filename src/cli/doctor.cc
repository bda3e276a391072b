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
    WorkerFlags worker;
    bool json = false;
  };
  const auto flags = std::make_shared<Flags>();
  command.description(
      "List the runtimes and backends that opmeter finds.\nGives each runtime's version and "
      "library, or the reason why it cannot be used.");
  command
      .add_option("--runtime-lib", flags->library,
                  "Examine this runtime library or virtual environment (default: search for each "
                  "runtime as `opmeter run` does)")
      ->check(NotEmpty())
      ->type_name("PATH");
  flags->worker.Declare(command);
  command.add_flag("--json", flags->json, "Print JSON instead of text");
  command.footer(R"(Examples:
  opmeter doctor
  opmeter doctor --runtime-lib other/.venv
  opmeter doctor --on ssh://pi)");
  return [flags]() -> Result<Exit> {
    ProgressBar bar(ProgressTerminal());
    OPMETER_ASSIGN(const std::shared_ptr<Target> target, flags->worker.Connect(bar));
    const Diagnosis diagnosis = Diagnose(flags->worker.OptionsFor(target, bar), flags->library);
    bar.Erase();
    OPMETER_TRY(target->CheckLink());
    return ExitFor(
        Print(flags->json ? RenderJson(diagnosis) : RenderText(diagnosis, StdoutStyle())));
  };
}

}  // namespace opmeter::cli
