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
  command.description(
      "Serve recordings to Prometheus and OpenTelemetry.\nWatches a folder of recordings, and "
      "publishes each model's metrics at /metrics until you stop it.");
  command
      .add_option("DIR", request->folder,
                  "The folder that `opmeter record` or your apps write recordings to")
      ->required()
      ->check(NotEmpty())
      ->type_name("");
  command
      .add_option("--port", request->port,
                  "The port for /metrics; 0 picks a free port (default: 9464)")
      ->transform(WholeNumber(0, 65535))
      ->type_name("N");
  command
      .add_option("--host", request->host,
                  "The address to listen on; there is no password or TLS (default: 127.0.0.1)")
      ->check(NotEmpty())
      ->type_name("ADDRESS");
  command
      .add_option("--operator-names", request->operator_names,
                  "Also publish the time of each model's N slowest operators, by name (default: 0)")
      ->transform(WholeNumber(0, 1000))
      ->type_name("N");
  command
      .add_option(
          "--state", request->state,
          "The file that keeps the counters across restarts (default: a hidden file in DIR)")
      ->check(NotEmpty())
      ->type_name("FILE");
  command.footer(R"(Metrics are also pushed over OTLP if the OTEL_* environment variables ask for
that.

Examples:
  opmeter serve recordings
  opmeter serve recordings --host 0.0.0.0 --operator-names 20
  OTEL_EXPORTER_OTLP_ENDPOINT=http://localhost:4318 opmeter serve recordings)");
  return [request] { return ExitFor(Serve(*request)); };
}

}  // namespace opmeter::cli
