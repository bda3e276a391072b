#include "monitor/serve/serve.h"

#include <memory>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/flag_values.h"

namespace opmeter::cli {

Action DeclareServe(CLI::App& command) {
  const auto request = std::make_shared<ServeRequest>();
  request->inform = [](std::string_view text) { PrintNotice("opmeter", text); };
  request->warn = [](std::string_view text) { PrintNotice("warning", text); };
  command.description("Give recordings to Prometheus and OpenTelemetry");
  command.add_option("DIR", request->folder, "The folder that apps record to")
      ->required()
      ->check(NotEmpty())
      ->type_name("");
  command.add_option("--port", request->port, "For /metrics (9464); 0 takes any that is free")
      ->transform(WholeNumber(0, 65535))
      ->type_name("N");
  command.add_option("--host", request->host, "The address to listen on (127.0.0.1)")
      ->check(NotEmpty())
      ->type_name("ADDRESS");
  command
      .add_option("--operator-names", request->operator_names,
                  "Also count the N largest operators of a model")
      ->transform(WholeNumber(0, 1000))
      ->type_name("N");
  command.add_option("--state", request->state, "Keeps the counts over restarts (a file in DIR)")
      ->check(NotEmpty())
      ->type_name("FILE");
  command.footer(R"(It sends OTLP only where the OTEL_* variables ask for that.

Examples:
  opmeter serve recordings
  opmeter serve recordings --host 0.0.0.0 --operator-names 20
  OTEL_EXPORTER_OTLP_ENDPOINT=http://localhost:4318 opmeter serve recordings)");
  return [request] { return ExitFor(Serve(*request)); };
}

}  // namespace opmeter::cli
