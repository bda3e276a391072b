#include "cli/parquet.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <map>

#include "analysis/summary.h"
#include "cli/console.h"
#include "core/io/atomic_file.h"
#include "core/io/subprocess.h"
#include "core/io/temp_dir.h"
#include "core/profile/recorded.h"
#include "report/parquet/rows.h"

namespace opmeter::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::array kFiles = {"operators.parquet", "runs.parquet", "sessions.parquet"};

fs::path Script() { return Prefix() / "share/opmeter/write_parquet.py"; }

// The script answers "ok", or "error: " and why. Anything else means that it did not get to run.
std::optional<Status> Ask(std::vector<std::string> command) {
  constexpr std::string_view kError = "error: ";
  const Result<std::string> answer = CaptureOutput(std::move(command));
  if (answer.ok() && answer->starts_with(kError)) return BadInput(answer->substr(kError.size()));
  return answer.ok() && *answer == "ok" ? std::optional(Status()) : std::nullopt;
}

// The index of each session's profile. If a session was copied, the most complete copy is used.
std::vector<std::size_t> WithoutCopies(const std::vector<Profile>& profiles) {
  const auto progress = [&](std::size_t place) {
    const Recorded& recorded = *profiles[place].recorded;
    return std::pair(recorded.runs.total(), recorded.process->latest);
  };
  std::map<std::string, std::size_t> sessions;
  std::vector<std::size_t> places;
  for (std::size_t place = 0; place < profiles.size(); ++place) {
    if (!parquet::HasSession(profiles[place])) continue;
    const auto [kept, is_new] =
        sessions.try_emplace(parquet::SessionOf(profiles[place], place), places.size());
    if (is_new) {
      places.push_back(place);
    } else if (progress(place) > progress(places[kept->second])) {
      places[kept->second] = place;
    }
  }
  return places;
}

// Returns the number of sessions written. A session that cannot be summarised is skipped, and it is
// an error if all are.
Result<std::size_t> WriteRows(const std::vector<Profile>& profiles,
                              std::optional<std::uint64_t> warmup, const fs::path& path,
                              std::vector<std::string>& skipped) {
  std::ofstream file(path);
  std::size_t sessions = 0;
  for (const std::size_t place : WithoutCopies(profiles)) {
    const Profile& profile = profiles[place];
    const Result<std::string> rows = [&]() -> Result<std::string> {
      OPMETER_ASSIGN(const Summary summary, Summarise(profile, {warmup}));
      return parquet::RenderRows(profile, summary, parquet::SessionOf(profile, place));
    }()
                                                  .WithContext(profile.source.file);
    if (rows.ok()) {
      file << *rows;
      ++sessions;
    } else {
      skipped.emplace_back(rows.status().message());
    }
  }
  if (!file.flush()) return SystemError(errno, "cannot write in TMPDIR");
  if (sessions == 0) return BadInput(skipped.empty() ? "no model was recorded" : skipped[0]);
  return sessions;
}

// No table takes the place of an old one until all are written.
Status Deliver(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::create_directories(to, error);
  if (error) return SystemError(error.value(), "cannot make the folder");
  std::vector<AtomicFile> files;
  for (const char* name : kFiles) {
    OPMETER_ASSIGN(const MappedFile table, MappedFile::Open(from / name));
    OPMETER_ASSIGN(AtomicFile file, AtomicFile::Create(to / name));
    OPMETER_TRY(file.Write(table.bytes()));
    files.push_back(std::move(file));
  }
  const auto lock = DeferSignals();
  for (AtomicFile& file : files) OPMETER_TRY(file.Commit());
  return {};
}

}  // namespace

Result<ParquetFolder> ParquetFolder::Open(const fs::path& path) {
  if (path == "-")
    return BadInput("-o -: Parquet output is several files and cannot go to stdout; name a folder");
  if (std::error_code ignored; !fs::exists(Script(), ignored))
    return NotFound(Script().native() + " is missing; install opmeter again");
  for (const std::string& python : Pythons()) {
    if (std::optional<Status> answer = Ask({python, Script(), path})) {
      OPMETER_TRY(std::move(*answer).WithContext("-o " + path.native()));
      return ParquetFolder(path, python);
    }
  }
  return NotFound(fmt::format(
      "Parquet needs pyarrow, which is not in {}; run `pip install pyarrow`, or name a Python "
      "that has it in OPMETER_PYTHON",
      Pythons().back()));
}

Status ParquetFolder::Write(const std::vector<Profile>& profiles,
                            std::optional<std::uint64_t> warmup) const {
  OPMETER_ASSIGN(const TempDir scratch, TempDir::Create());
  const fs::path rows = scratch.path() / "rows.jsonl";
  std::vector<std::string> skipped;
  OPMETER_ASSIGN(const std::size_t sessions, WriteRows(profiles, warmup, rows, skipped));
  const std::string context = "-o " + path_.native();
  OPMETER_TRY(Ask({python_, Script(), path_, rows})
                  .value_or(BadInput(python_ + " ended before it had written the tables"))
                  .WithContext(context));
  OPMETER_TRY(Deliver(scratch.path(), path_).WithContext(context));
  PrintNotice("exported", fmt::format("{} session{}, with runs and operators, in {}", sessions,
                                      sessions == 1 ? "" : "s", path_.native()));
  for (const std::string& why : skipped) PrintNotice("warning", "skipped " + why);
  for (const Warning& warning : profiles.front().warnings) {
    if (warning.code == "file_skipped") PrintNotice("warning", warning.message);
  }
  return {};
}

}  // namespace opmeter::cli
