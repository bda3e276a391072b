#include <algorithm>

#include "analysis/compare/saved.h"
#include "base/os.h"
#include "core/profile/recorded.h"
#include "formats/content.h"
#include "formats/files.h"
#include "formats/formats.h"
#include "formats/opr/reader.h"
#include "libopmeter_analysis/guard.h"
#include "monitor/metrics/facts.h"
#include "monitor/metrics/json.h"
#include "monitor/metrics/monitor.h"
#include "opmeter/analysis.h"
#include "opmeter/front_ends.h"
#include "report/compare/render.h"
#include "report/json.h"
#include "report/parquet/rows.h"
#include "report/terminal.h"
#include "report/text.h"
#include "runtimes/saved_links.h"

using namespace opmeter;

struct opmeter_front_metrics : metrics::Monitor {
  using Monitor::Monitor;
};

namespace {

Result<std::vector<Profile>> Read(const char* const* paths, std::size_t count) {
  if (paths == nullptr || count == 0 || std::count(paths, paths + count, nullptr) > 0)
    return BadInput("give at least one path, and no null one");
  OPMETER_ASSIGN(std::vector<Profile> profiles,
                 ReadProfileFiles(std::vector<std::filesystem::path>(paths, paths + count)));
  LinkRecordedModels(profiles);
  return profiles;
}

Result<SummaryOptions> OptionsOf(const opmeter_analysis_options* given) {
  if (given == nullptr ||
      given->size < offsetof(opmeter_analysis_options, warmup) + sizeof given->warmup)
    return BadInput("the options are not from opmeter_analysis_defaults");
  SummaryOptions options;
  if (given->warmup >= 0) options.warmup = given->warmup;
  return options;
}

// A caller has no stderr to look at.
std::string WarningLines(const auto& results) {
  std::string text;
  for (const auto& result : results) {
    for (const Warning& warning : result.warnings)
      text += "warning: " + Printable(warning.message) + "\n";
  }
  return text;
}

}  // namespace

opmeter_status opmeter_analysis_show(const char* const* paths, std::size_t count,
                                     const opmeter_analysis_options* given, char** text) {
  return GiveText(text, [&]() -> Result<std::string> {
    OPMETER_ASSIGN(std::vector<Profile> profiles, Read(paths, count));
    OPMETER_ASSIGN(SummaryOptions options, OptionsOf(given));
    if (given->form == OPMETER_TEXT) options.tables = Overview();
    OPMETER_ASSIGN(const std::vector<Summary> summaries,
                   SummariseEach(WithPhases(MergeRecordings(std::move(profiles))), options));
    return given->form == OPMETER_TEXT ? RenderText(summaries, {}) + WarningLines(summaries)
                                       : RenderJson(summaries);
  });
}

opmeter_status opmeter_analysis_compare(const char* a, const char* b,
                                        const opmeter_analysis_options* given, char** text) {
  return GiveText(text, [&]() -> Result<std::string> {
    OPMETER_ASSIGN(const SummaryOptions options, OptionsOf(given));
    Both<std::vector<Profile>> sides;
    OPMETER_ASSIGN(sides[0], Read(&a, 1));
    OPMETER_ASSIGN(sides[1], Read(&b, 1));
    OPMETER_ASSIGN(
        const std::vector<Comparison> comparisons,
        CompareSaved(std::move(sides), options.warmup, {.threshold = kDefaultThreshold}));
    if (given->form != OPMETER_TEXT) return RenderJson(comparisons, {});
    std::string all;
    for (const Comparison& comparison : comparisons)
      all += (all.empty() ? "" : "\n") + RenderText(comparison, {}, {});
    return all + WarningLines(comparisons);
  });
}

opmeter_status opmeter_front_rows(const char* bytes, std::size_t size, char** lines) {
  return GiveText(lines, [&]() -> Result<std::string> {
    OPMETER_ASSIGN(Input input, Input::FromBytes({bytes, size}));
    OPMETER_TRY(input.Peek(kHeadSize).status());
    if (!opr::Recognises(input)) return BadInput("it is not a recording");
    OPMETER_ASSIGN(const std::vector<Profile> profiles, ReadProfiles(input));
    std::string all;
    for (const Profile& profile : profiles) {
      if (!parquet::HasSession(profile)) continue;
      OPMETER_ASSIGN(const Summary summary, Summarise(profile, {}));
      OPMETER_ASSIGN(const std::string rows,
                     parquet::RenderRows(profile, summary, parquet::SessionOf(profile, 0)));
      all += rows;
    }
    return all;
  });
}

opmeter_status opmeter_front_metrics_open(const char* path, std::size_t operator_names,
                                          opmeter_front_metrics** result) {
  return Guarded([&] {
    metrics::Monitor::Options options{.path = path, .operator_names = operator_names};
    // All of a server's workers must give the same counts, whichever of them is scraped.
    if (!options.path.empty() && options.path.extension() != ".opr") {
      options.state = options.path / ".opmeter-workers.state";
      options.warn = [](std::string_view text) {
        os::LogError(("opmeter: " + metrics::Clean(text, 2048)).c_str());
      };
    }
    *result = new opmeter_front_metrics(options);
    return Status();
  });
}

opmeter_status opmeter_front_metrics_read(opmeter_front_metrics* monitor, const char* path,
                                          char** json) {
  return GiveText(json, [&]() -> Result<std::string> {
    if (*path != '\0') monitor->Follow(path);
    return ToJson(monitor->Collect());
  });
}

opmeter_status opmeter_front_metrics_name(const char* path, char** name) {
  return GiveText(name, [&]() -> Result<std::string> { return metrics::ModelName(path); });
}

void opmeter_front_metrics_close(opmeter_front_metrics* monitor) { delete monitor; }
