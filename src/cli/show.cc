#include <fmt/format.h>

#include <filesystem>
#include <memory>

#include "cli/commands.h"
#include "cli/flag_values.h"
#include "cli/output.h"
#include "formats/files.h"
#include "formats/formats.h"
#include "runtimes/saved_links.h"

namespace opmeter::cli {
namespace {

struct ShowFlags {
  std::vector<std::string> files;
  std::string model;
  std::optional<std::uint64_t> warmup;
  Output output;
};

Status ShowFiles(ShowFlags& flags) {
  const std::vector<std::filesystem::path> paths(flags.files.begin(), flags.files.end());
  OPMETER_TRY(flags.output.Open(paths));
  OPMETER_ASSIGN(std::vector<Profile> profiles, ReadProfileFiles(paths, flags.output.saves()));
  if (!flags.model.empty()) OPMETER_TRY(LinkToModel(profiles, flags.model));
  return flags.output.Write(std::move(profiles), flags.warmup);
}

}  // namespace

Action DeclareShow(CLI::App& command) {
  const auto flags = std::make_shared<ShowFlags>();
  command.description(
      "Show where the time goes in existing profile files.\nReads opmeter's saved profiles and "
      "recordings, and the other tools' formats that are listed below.");
  command.add_option("FILE", flags->files, "Profile files, or folders of them; - reads stdin")
      ->required()
      ->type_name("");
  command
      .add_option("--model", flags->model,
                  "The model that was profiled, so that operators get the names of its nodes")
      ->check(NotEmpty())
      ->type_name("FILE");
  command
      .add_option(
          "--warmup", flags->warmup,
          "Leave out this many runs at the start (default: 1 if the profile has several runs)")
      ->transform(WholeNumber(0, kMaxSpans))
      ->type_name("N");
  flags->output.Declare(command);
  std::string footer =
      "Formats (detected from the content; files may be compressed with gzip or zstd):\n";
  for (const Format& format : Formats())
    footer += fmt::format("  {:15}{}\n", format.help[0], format.help[1]);
  command.footer(footer + R"(
Examples:
  opmeter show onnxruntime_profile.json --model model.onnx
  opmeter show phone.json.gz --by type --warmup 5
  opmeter show before.opm --json)");
  return [flags] { return ExitFor(ShowFiles(*flags)); };
}

}  // namespace opmeter::cli
