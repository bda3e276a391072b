#include "report/export/export.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <memory>

#include "analysis/export/slices.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/flag_values.h"
#include "cli/output.h"
#include "cli/parquet.h"
#include "core/profile/recorded.h"
#include "core/profile/words.h"
#include "formats/chrome/reader.h"
#include "formats/content.h"
#include "formats/files.h"
#include "formats/formats.h"
#include "runtimes/model_file.h"
#include "runtimes/saved_links.h"

namespace opmeter::cli {
namespace {

namespace fs = std::filesystem;

struct ExportFlags {
  std::vector<std::string> files;
  std::string format;
  std::string output;
  std::string model;
  std::string run_range;
  std::optional<std::uint64_t> warmup;
  std::optional<std::uint64_t> profile;
};

Result<exports::Format> FormatNamed(std::string_view name) {
  std::vector<std::string_view> names;
  for (const exports::Format& format : exports::Formats()) {
    if (format.name == name) return format;
    names.push_back(format.name);
  }
  return BadInput(
      fmt::format("--to {}: the formats are {}, parquet", name, fmt::join(names, ", ")));
}

Result<std::optional<RunRange>> ParseRange(std::string_view text) {
  if (text.empty()) return std::optional<RunRange>();
  const auto parse = [](std::string_view digits, std::uint64_t& number) {
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    return digits.empty() || (error == std::errc() && end == digits.data() + digits.size());
  };
  const std::size_t colon = text.find(':');
  RunRange range;
  if (colon == std::string_view::npos || !parse(text.substr(0, colon), range.begin) ||
      !parse(text.substr(colon + 1), range.end) || range.begin >= range.end) {
    return BadInput(
        fmt::format("--run-range {}: give A:B for the runs from A up to but not including B, "
                    "counted from 0, as in 5:8",
                    text));
  }
  return std::optional(range);
}

// Profiles are known by their content, so any file in a folder may be one.
bool IsOrHolds(const fs::path& source, const fs::path& file) {
  std::error_code error;
  if (fs::equivalent(source == "-" ? "/dev/stdin" : source, file, error)) return true;
  for (fs::recursive_directory_iterator entry(source, error), end; !error && entry != end;
       entry.increment(error)) {
    if (std::error_code dangling; fs::equivalent(entry->path(), file, dangling)) return true;
  }
  return false;
}

// Guards against overwriting a file by accident, as the shell's expansion of `-o *.json` would.
bool IsModelOrProfile(const fs::path& file) {
  if (IsNamedAsModel(file)) return true;
  Result<Input> input = Input::Open(file);
  if (!input.ok() || !input->Peek(kHeadSize).ok()) return false;
  return !chrome::WasExported(*input) &&
         std::ranges::any_of(Formats(), [&](const Format& one) { return one.recognises(*input); });
}

// Returns no file if the output is stdout.
Result<std::optional<AtomicFile>> OpenOutput(const ExportFlags& flags,
                                             const exports::Format& format) {
  if (flags.output == "-") {
    if (format.is_binary && isatty(STDOUT_FILENO) == 1)
      return BadInput(
          fmt::format("{} is a binary format and stdout is a terminal; name a file, or use a pipe",
                      format.name));
    return std::optional<AtomicFile>();
  }
  std::error_code error;
  const fs::path target = fs::weakly_canonical(flags.output, error);
  const auto is_read = [&](const std::string& source) { return IsOrHolds(source, target); };
  if (fs::is_regular_file(target, error) &&
      (is_read(flags.model) || std::ranges::any_of(flags.files, is_read))) {
    return BadInput(
        "that would overwrite an input, or a file in an input folder; choose another name");
  }
  if (fs::is_regular_file(target, error) && IsModelOrProfile(target))
    return BadInput("that would overwrite a model or a profile; choose another name");
  OPMETER_ASSIGN(AtomicFile file, AtomicFile::Create(flags.output));
  return std::optional(std::move(file));
}

Result<std::vector<Profile>> ReadChosen(const ExportFlags& flags) {
  const std::vector<fs::path> paths(flags.files.begin(), flags.files.end());
  OPMETER_ASSIGN(std::vector<Profile> profiles, ReadProfileFiles(paths));
  if (!flags.model.empty()) OPMETER_TRY(LinkToModel(profiles, flags.model));
  profiles = MergeRecordings(std::move(profiles));
  LinkRecordedModels(profiles);
  if (!flags.profile) return profiles;
  if (*flags.profile >= profiles.size()) {
    return BadInput(fmt::format("--profile {}: the last profile is number {}, counting from 0",
                                *flags.profile, profiles.size() - 1));
  }
  std::swap(profiles.front(), profiles[*flags.profile]);
  profiles.resize(1);
  return profiles;
}

void PrintWhatWasWritten(std::vector<Excerpt> excerpts, exports::Content content) {
  constexpr std::size_t kManyCalls = 2'000'000;
  std::vector<Summary> summaries;
  std::size_t calls = 0;
  for (Excerpt& excerpt : excerpts) {
    PrintNotice("exported", excerpt.label + ": " + exports::Describe(excerpt, content));
    if (content == exports::Content::kCalls) calls += CountCalls(excerpt);
    summaries.push_back(std::move(excerpt.summary));
  }
  PrintWarnings(summaries);
  if (calls > kManyCalls)
    PrintNotice("warning",
                "the export has over 2 million calls, which a viewer may fail to open; pick fewer "
                "runs with --run-range");
}

Status ExportTables(const ExportFlags& flags) {
  if (!flags.run_range.empty() || flags.profile)
    return BadInput("parquet holds every run and profile; leave out --run-range and --profile");
  OPMETER_ASSIGN(const ParquetFolder folder, ParquetFolder::Open(flags.output));
  const std::vector<fs::path> paths(flags.files.begin(), flags.files.end());
  OPMETER_ASSIGN(std::vector<Profile> profiles, ReadProfileFiles(paths));
  if (!flags.model.empty()) OPMETER_TRY(LinkToModel(profiles, flags.model));
  LinkRecordedModels(profiles);
  return folder.Write(profiles, flags.warmup);
}

Status ExportProfiles(const ExportFlags& flags) {
  if (flags.format == "parquet") return ExportTables(flags);
  const std::string context = "-o " + flags.output;
  OPMETER_ASSIGN(const exports::Format format, FormatNamed(flags.format));
  OPMETER_ASSIGN(const std::optional<RunRange> range, ParseRange(flags.run_range));
  OPMETER_ASSIGN(std::optional<AtomicFile> file, OpenOutput(flags, format).WithContext(context));
  OPMETER_ASSIGN(std::vector<Profile> profiles, ReadChosen(flags));
  OPMETER_ASSIGN(std::vector<Excerpt> excerpts,
                 ExcerptsOf(std::move(profiles), flags.warmup, range));
  OPMETER_ASSIGN(const std::vector<std::string> left_out, exports::KeepFitting(format, excerpts));

  const exports::Sink sink = [&](std::string_view bytes) {
    return file ? file->Write(bytes).WithContext(context) : Print(bytes);
  };
  OPMETER_ASSIGN(const std::vector<std::string> warnings, exports::Write(format, excerpts, sink));
  if (file) OPMETER_TRY(file->Commit().WithContext(context));
  PrintWhatWasWritten(std::move(excerpts), format.content);
  for (const std::string& warning : left_out) PrintNotice("warning", warning);
  for (const std::string& warning : warnings) PrintNotice("warning", warning);
  return {};
}

std::string Footer() {
  std::string text = "Formats:\n";
  for (const exports::Format& format : exports::Formats())
    text += fmt::format("  {:<15} {}\n", format.name, format.help);
  return text + R"(  parquet         Tables of sessions, runs and operators, in the folder OUT

Examples:
  opmeter export profile.json --to perfetto --run-range 10:13 -o runs.pftrace
  opmeter export profile.json --model model.onnx --to pprof -o model.pb.gz
  opmeter export saved.opm --to folded -o - | flamegraph.pl > flame.svg)";
}

}  // namespace

Action DeclareExport(CLI::App& command) {
  const auto flags = std::make_shared<ExportFlags>();
  command.description(
      "Convert profile files to another tool's format.\nThe formats are listed below.");
  command
      .add_option("FILE", flags->files,
                  "Profile files in any format that `opmeter show` reads, or folders of them; - "
                  "reads stdin")
      ->required()
      ->type_name("");
  command.add_option("--to", flags->format, "The format to write, from the list below")
      ->required()
      ->type_name("FORMAT");
  command
      .add_option("-o,--output", flags->output,
                  "The file to write, or the folder for parquet; - writes to stdout")
      ->required()
      ->check(NotEmpty())
      ->type_name("OUT");
  CLI::Option* range = command
                           .add_option("--run-range", flags->run_range,
                                       "Export only the runs from A up to but not including B, "
                                       "counted from 0 (default: all after the warm-up)")
                           ->check(NotEmpty())
                           ->type_name("A:B");
  command
      .add_option(
          "--warmup", flags->warmup,
          "Leave out this many runs at the start (default: 1 if the profile has several runs)")
      ->transform(WholeNumber(0, kMaxSpans))
      ->excludes(range)
      ->type_name("N");
  command
      .add_option("--model", flags->model,
                  "The model that was profiled, so that operators get the names of its nodes")
      ->check(NotEmpty())
      ->type_name("FILE");
  command
      .add_option("--profile", flags->profile,
                  "If the files hold several profiles, export only this one, counted from 0")
      ->transform(WholeNumber(0, kMaxSpans))
      ->type_name("N");
  command.footer(Footer());
  return [flags] { return ExitFor(ExportProfiles(*flags)); };
}

}  // namespace opmeter::cli
