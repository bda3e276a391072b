#include <fmt/format.h>

#include <exception>
#include <map>
#include <new>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/help.h"
#include "core/io/cleanup.h"

namespace opmeter::cli {
namespace {

constexpr int kBadInput = 2;
constexpr int kRuntimeFailed = 4;

int Finish(const Result<Exit>& outcome) {
  if (outcome.ok()) return static_cast<int>(*outcome);
  const Status& status = outcome.status();
  std::string text(status.message());
  if (status.code() == Code::kInternal) {
    text += fmt::format(" (a bug in opmeter, at {}:{})", status.where().file_name(),
                        status.where().line());
  }
  PrintNotice("opmeter", text);
  const bool broke = status.code() == Code::kFailed || status.code() == Code::kCrashed ||
                     status.code() == Code::kTimedOut;
  return broke && status.origin() == Origin::kRuntime ? kRuntimeFailed : kBadInput;
}

Result<Exit> Main(int argc, char** argv) {
  CLI::App app(
      "opmeter is a profiler for machine-learning inference. It shows where a model's time goes, "
      "and whether a change made the model faster.",
      "opmeter");
  UseWrappedHelp(app);
  app.set_help_flag("-h,--help", "Print this help");
  app.set_version_flag("--version", "opmeter " OPMETER_VERSION, "Print the version");
  app.require_subcommand(0, 1);
  app.footer(R"(Examples:
  opmeter run model.onnx
  opmeter show onnxruntime_profile.json --model model.onnx
  opmeter compare model.onnx model_int8.onnx
  opmeter optimize model.onnx -o fast.onnx
  opmeter record -o recordings -- python app.py
  opmeter run --help)");
  const std::map<std::string, Action> actions = {
      {"run", DeclareRun(*app.add_subcommand("run"))},
      {"show", DeclareShow(*app.add_subcommand("show"))},
      {"compare", DeclareCompare(*app.add_subcommand("compare"))},
      {"export", DeclareExport(*app.add_subcommand("export"))},
      {"tune", DeclareTune(*app.add_subcommand("tune"))},
      {"optimize", DeclareOptimize(*app.add_subcommand("optimize"))},
      {"record", DeclareRecord(*app.add_subcommand("record"))},
      {"serve", DeclareServe(*app.add_subcommand("serve"))},
      {"doctor", DeclareDoctor(*app.add_subcommand("doctor"))}};
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return Exit::kDone;
  } catch (const CLI::ParseError& error) {
    return BadInput(fmt::format("{} (see --help)", error.what()));
  }
  if (app.get_subcommands().empty())
    return BadInput(
        "give a command: run, show, compare, export, tune, optimize, record, serve or doctor "
        "(see --help)");
  const std::string name = app.get_subcommands().front()->get_name();
  // `record` and `serve` handle signals themselves.
  if (name != "record" && name != "serve") CleanUpOnSignals();
  return actions.at(name)();
}

}  // namespace
}  // namespace opmeter::cli

int main(int argc, char** argv) {
  using opmeter::cli::Finish;
  try {
    const int code = Finish(opmeter::cli::Main(argc, argv));
    opmeter::EndIfInterrupted();
    return code;
  } catch (const std::bad_alloc&) {
    return Finish(opmeter::TooLarge("out of memory"));
  } catch (const std::exception& error) {
    return Finish(opmeter::Status(opmeter::Code::kFailed, opmeter::Origin::kSystem, error.what()));
  }
}
