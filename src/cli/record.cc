#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <memory>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/flag_values.h"
#include "cli/live_flags.h"
#include "cli/output.h"
#include "core/io/subprocess.h"
#include "core/profile/recorded.h"
#include "formats/files.h"
#include "monitor/record/folder.h"
#include "monitor/record/program.h"
#include "report/terminal.h"
#include "runtimes/driver.h"
#include "runtimes/saved_links.h"

namespace opmeter::cli {
namespace {

struct RecordFlags {
  std::vector<std::string> command;
  HookSettings hooks{.budget = 0.01};
  std::string folder;
  std::uint64_t most_megabytes = 512;
  std::uint64_t file_megabytes = 64;
  std::size_t top = 5;
};

constexpr const char* kNoModel =
    R"(opmeter: no model was recorded. `record` supports {}. It cannot see a model if:
  - the program links the runtime statically, or finds it with dlsym (as Rust's and .NET's bindings may)
  - Python is started with -E, -I or -S, or is frozen into a program
  - the environment variables are cleared before the program starts, as by sudo, env -i or docker run
  - the model runs in a process that this command did not start, or that outlives the command
  - the process cannot write to the -o folder
)";

std::filesystem::path PythonHooks() { return Prefix() / "share/opmeter/python"; }

bool HasPythonHooks() {
  std::error_code absent;
  return std::filesystem::exists(PythonHooks() / "sitecustomize.py", absent) &&
         std::filesystem::exists(PythonHooks() / "_opmeter_hooks/__init__.py", absent);
}

void SayWhereInputsAre(const RecordingFolder& folder, const std::vector<Profile>& profiles) {
  for (const Profile& profile : profiles) {
    const Recorded& recorded = *profile.recorded;
    if (recorded.runs.total() == 0) continue;
    const std::vector<KeptInput> kept = KeptInputsBeside(folder.path(), recorded.hash);
    if (!kept.empty()) {
      PrintNotice("opmeter", fmt::format("real inputs of {} are in {}", profile.source.model,
                                         kept[0].path.parent_path().native()));
      continue;
    }
    PrintNotice(
        "warning",
        fmt::format("no input of {} was kept: a run's inputs must fit in a quarter of --max-size, "
                    "and must be passed to the run call, not bound beforehand (I/O binding)",
                    profile.source.model));
  }
}

Status Report(const RecordingFolder& folder, Nanos wall, const RecordFlags& flags) {
  const std::vector<std::filesystem::path> files = folder.NewFiles();
  if (files.empty()) {
    // Otherwise a warning gives the likely cause, which is not the program.
    if (!folder.was_disturbed() && HasPythonHooks())
      fmt::print(stderr, kNoModel,
                 JoinOverDrivers(", and ", [](const Driver& one) { return one.recorded; }));
    return {};
  }
  std::vector<Profile> profiles;
  for (const std::filesystem::path& file : files) {
    Result<std::vector<Profile>> read = ReadProfileFiles({&file, 1});
    if (!read.ok()) PrintNotice("warning", "skipped " + std::string(read.status().message()));
    if (read.ok() && read->front().is_recording())
      std::ranges::move(*read, std::back_inserter(profiles));
  }
  profiles = MergeRecordings(std::move(profiles));
  LinkRecordedModels(profiles);
  for (Profile& profile : profiles) {
    Recorded recorded = *profile.recorded;
    recorded.wall = wall;
    profile.recorded = std::make_shared<const Recorded>(std::move(recorded));
  }
  std::ranges::stable_sort(profiles, std::greater(),
                           [](const Profile& one) { return one.recorded->runs.time; });
  OPMETER_ASSIGN(const std::vector<Summary> summaries,
                 SummariseEach(WithPhases(profiles), {.tables = Overview(flags.top)}));
  std::fputs(("\n" + RenderText(summaries, StderrStyle())).c_str(), stderr);
  PrintWarnings(summaries);
  if (flags.hooks.keep_inputs > 0) SayWhereInputsAre(folder, profiles);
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

void WarnOfRemovals(const RecordingFolder& folder) {
  if (folder.was_disturbed())
    PrintNotice("warning",
                fmt::format("recordings in {} were removed or moved while the program ran, so runs "
                            "may be missing from this report and from the folder",
                            folder.path().native()));
  if (folder.removed() > 0)
    PrintNotice("warning", fmt::format("the {} oldest recordings were removed, and their runs with "
                                       "them; raise --max-size to keep more",
                                       folder.removed()));
  if (folder.removed_inputs() > 0)
    PrintNotice("warning",
                fmt::format("{} kept inputs were removed, as inputs may take half of the "
                            "folder; raise --max-size to keep more",
                            folder.removed_inputs()));
}

// A folder that is ready for the program's processes to record into.
struct Prepared {
  RecordingFolder folder;
  std::optional<TempDir> scratch;
};

Result<Prepared> PrepareToRecord(const RecordFlags& flags) {
  constexpr std::uint64_t kMegabyte = 1'000'000;
  const std::uint64_t cap = flags.most_megabytes * kMegabyte;
  OPMETER_ASSIGN(
      RecordingFolder folder,
      RecordingFolder::Open(flags.folder, cap, flags.hooks.keep_inputs).WithContext("-o"));
  HookSettings hooks = flags.hooks;
  hooks.folder = folder.path();
  hooks.file_bytes = flags.file_megabytes * kMegabyte;
  hooks.input_bytes = cap / 4;
  OPMETER_ASSIGN(std::optional<TempDir> scratch, InstallHooks(hooks));
  return Prepared{std::move(folder), std::move(scratch)};
}

// Gives the program's wait status.
Result<int> RecordProgram(const RecordFlags& flags) {
  using namespace std::chrono_literals;
  if (flags.hooks.budget > 1) return BadInput("--budget must be at most 100%");
  const sigset_t mask = BlockSignals();
  Result<Prepared> prepared = PrepareToRecord(flags);
  if (!prepared.ok()) {
    PrintNotice("warning",
                fmt::format("the program runs unrecorded: {}", prepared.status().message()));
    OPMETER_ASSIGN(const Ending ending, RunProgram(flags.command, mask, [] { return 1s; }));
    return ending.wait_status;
  }
  if (!HasPythonHooks()) {
    PrintNotice("warning", fmt::format("opmeter's Python hooks are missing from {}, so models that "
                                       "run in Python will not be recorded; install opmeter again",
                                       PythonHooks().native()));
  }
  RecordingFolder& folder = prepared->folder;
  const auto watch = [&] {
    Nanos wait = 1s;
    Attempt([&] {
      wait = folder.Watch();
      return Status();
    });
    return wait;
  };
  const Nanos start = Now();
  OPMETER_ASSIGN(const Ending ending, RunProgram(flags.command, mask, watch));
  const Nanos wall = Now() - start;
  Attempt([&] {
    if (ending.group_signal != 0) folder.MarkStopped(0, ending.group_signal);
    if (WIFSIGNALED(ending.wait_status))
      folder.MarkStopped(ending.pid, WTERMSIG(ending.wait_status));
    folder.Sweep();
    return Report(folder, wall, flags);
  });
  WarnOfRemovals(folder);
  return ending.wait_status;
}

Status RecordAndEnd(const RecordFlags& flags) {
  OPMETER_ASSIGN(const int wait_status, RecordProgram(flags));
  EndLike(wait_status);
}

}  // namespace

Action DeclareRecord(CLI::App& command) {
  const auto flags = std::make_shared<RecordFlags>();
  command.description(
      "Profile the models inside a program, unmodified.\nStarts the program, times every model "
      "run, and profiles the operators in a sample of the runs. The recordings survive a crash.");
  command.add_option("-o,--output", flags->folder, "The folder to add recordings to")
      ->required()
      ->check(NotEmpty())
      ->type_name("DIR");
  AddPercentage(
      command, "--budget", [flags = flags.get()](double share) { flags->hooks.budget = share; },
      "The most that profiling operators may add to the model's run time (default: 1%)");
  command
      .add_option("--max-size", flags->most_megabytes,
                  "The size limit of the folder in megabytes; the oldest recordings are removed "
                  "first (default: 512)")
      ->transform(WholeNumber(1, 1'000'000'000))
      ->type_name("MB");
  command
      .add_option("--max-file-size", flags->file_megabytes,
                  "The size limit of one process's recording in megabytes (default: 64)")
      ->transform(WholeNumber(1, 1000))
      ->type_name("MB");
  command
      .add_option("--keep-inputs", flags->hooks.keep_inputs,
                  "Save the input values of this many runs of each model (default: 0)")
      ->transform(WholeNumber(0, 1000))
      ->type_name("N");
  command.add_flag(
      "--error-messages", flags->hooks.error_messages,
      "Record the full text of the runtime's error messages, which may quote input values");
  command
      .add_option("--top", flags->top,
                  "The number of operator rows in each model's report (default: 5)")
      ->transform(WholeNumber(1, 1'000'000'000))
      ->type_name("N");
  command.add_option("COMMAND", flags->command, "The program and its arguments, after --")
      ->required()
      ->type_name("");
  command.positionals_at_end();
  command.footer(R"(The report goes to stderr when the program ends. opmeter exits with the
program's exit code.

Examples:
  opmeter record -o recordings -- python app.py
  opmeter record -o recordings -- gunicorn -w 4 app:app
  opmeter show recordings
  opmeter run model.onnx --like recordings
  opmeter compare old_recordings recordings)");
  return [flags] { return ExitFor(RecordAndEnd(*flags)); };
}

}  // namespace opmeter::cli
