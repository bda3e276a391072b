#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/flag_values.h"
#include "cli/live_flags.h"
#include "cli/output.h"
#include "formats/files.h"
#include "profile/recorded.h"
#include "report/terminal.h"
#include "runner/record/folder.h"
#include "runner/record/program.h"

namespace opmeter::cli {
namespace {

struct RecordFlags {
  RecordedProgram program{.budget = 0.01};
  std::string folder;
  std::uint64_t most_megabytes = 512;
  std::size_t top = 5;
};

constexpr const char* kNoModel =
    R"(opmeter: it saw no model. It sees ONNX Runtime 1.16 and later, and LiteRT from Python. It cannot if:
  - the program links the runtime statically, or finds it with dlsym (as Rust's and .NET's bindings may)
  - Python is started with -E, -I or -S, or is frozen into a program
  - the environment is cleared on the way, as by sudo, env -i or docker run
  - the model runs in a process that this command did not start, or that outlives it
  - the process cannot write to the folder
)";

Status Report(const RecordingFolder& folder, Nanos wall, std::size_t top) {
  const std::vector<std::filesystem::path> files = folder.NewFiles();
  if (files.empty()) {
    std::fputs(kNoModel, stderr);
    return {};
  }
  std::vector<Profile> profiles;
  for (const std::filesystem::path& file : files) {
    Result<std::vector<Profile>> read = ReadProfileFiles({&file, 1});
    if (!read.ok()) PrintNotice("warning", "skipped " + std::string(read.status().message()));
    if (read.ok() && read->front().recorded) std::ranges::move(*read, std::back_inserter(profiles));
  }
  profiles = MergeRecordings(std::move(profiles));
  for (Profile& profile : profiles) {
    Recorded recorded = *profile.recorded;
    recorded.wall = wall;
    profile.recorded = std::make_shared<const Recorded>(std::move(recorded));
  }
  std::ranges::stable_sort(profiles, std::greater(),
                           [](const Profile& one) { return one.recorded->runs.time; });
  OPMETER_ASSIGN(const std::vector<Summary> summaries,
                 SummariseEach(profiles, {.tables = Overview(top)}));
  std::fputs(("\n" + RenderText(summaries, StderrStyle())).c_str(), stderr);
  PrintWarnings(summaries);
  return {};
}

// Once the program has started, no fault here may change how it ends.
void Attempt(auto work) {
  try {
    if (const Status status = work(); !status.ok()) PrintNotice("opmeter", status.message());
  } catch (const std::exception& error) {
    PrintNotice("opmeter", error.what());
  }
}

Status RecordProgram(RecordFlags& flags) {
  if (flags.program.budget > 1) return BadInput("--budget is at most 100%");
  OPMETER_ASSIGN(
      RecordingFolder folder,
      RecordingFolder::Open(flags.folder, flags.most_megabytes * 1'000'000).WithContext("-o"));
  flags.program.folder = folder.path();
  const auto keep_under_cap = [&] {
    Attempt([&] {
      folder.KeepUnderCap();
      return Status();
    });
  };
  const auto start = std::chrono::steady_clock::now();
  OPMETER_ASSIGN(const int status, RunRecorded(flags.program, keep_under_cap));
  Attempt([&] { return Report(folder, std::chrono::steady_clock::now() - start, flags.top); });
  keep_under_cap();
  if (folder.removed() > 0)
    PrintNotice("warning", fmt::format("the {} oldest recordings were removed, and their runs with "
                                       "them; raise --max-size to keep more",
                                       folder.removed()));
  EndLike(status);
}

}  // namespace

Action DeclareRecord(CLI::App& command) {
  const auto flags = std::make_shared<RecordFlags>();
  command.description("Profile the models inside an unchanged program");
  command.add_option("-o,--output", flags->folder, "The folder to add recordings to")
      ->required()
      ->check(NotEmpty())
      ->type_name("DIR");
  AddPercentage(
      command, "--budget", [flags = flags.get()](double share) { flags->program.budget = share; },
      "What sampling operators may add (1%)");
  command.add_option("--max-size", flags->most_megabytes, "The folder's cap, in megabytes (512)")
      ->transform(WholeNumber(1, 1'000'000'000))
      ->type_name("MB");
  command.add_option("--top", flags->top, "Operators shown for each model")
      ->transform(WholeNumber(1, 1'000'000'000))
      ->type_name("N");
  command.add_option("COMMAND", flags->program.command, "The program and its arguments, after --")
      ->required()
      ->type_name("");
  command.positionals_at_end();
  command.footer(R"(The report goes to stderr. The exit code is the program's.

Examples:
  opmeter record -o recordings -- python app.py
  opmeter record -o recordings -- gunicorn -w 4 app:app
  opmeter show recordings
  opmeter compare old_recordings recordings)");
  return [flags] { return ExitFor(RecordProgram(*flags)); };
}

}  // namespace opmeter::cli
