#include <algorithm>
#include <cstring>
#include <new>

#include "analysis/compare/saved.h"
#include "analysis/stat_summary.h"
#include "base/os.h"
#include "formats/content.h"
#include "formats/files.h"
#include "formats/formats.h"
#include "formats/opr/reader.h"
#include "formats/tensorflow/run_metadata.h"
#include "graph/link/recordings.h"
#include "metrics/facts.h"
#include "metrics/json.h"
#include "metrics/monitor.h"
#include "opmeter/analysis.h"
#include "opmeter/front_ends.h"
#include "profile/recorded.h"
#include "report/compare/render.h"
#include "report/json.h"
#include "report/parquet/rows.h"
#include "report/tensorflow_style.h"
#include "report/terminal.h"
#include "report/text.h"

using namespace opmeter;

struct opmeter_steps : StepTotals {};

struct opmeter_front_metrics : metrics::Monitor {
  using Monitor::Monitor;
};

namespace {

opmeter_status Guarded(auto work) {
  try {
    const Status status = work();
    if (status.ok()) return nullptr;
    return opmeter_status_make(static_cast<opmeter_code>(status.code()),
                               std::string(status.message()).c_str(), status.where().file_name(),
                               status.where().function_name(), status.where().line());
  } catch (const std::bad_alloc&) {
    return OPMETER_ERROR(OPMETER_TOO_LARGE, "out of memory");
  } catch (const std::exception& error) {
    return OPMETER_ERROR(OPMETER_FAILED, error.what());
  }
}

opmeter_status GiveText(char** text, auto make) {
  return Guarded([&]() -> Status {
    if (text == nullptr) return BadInput("the result is null");
    *text = nullptr;
    OPMETER_ASSIGN(const std::string made, make());
    *text = strdup(made.c_str());
    return *text == nullptr ? TooLarge("out of memory") : Status();
  });
}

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
                   SummariseEach(MergeRecordings(std::move(profiles)), options));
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

opmeter_status opmeter_steps_open(opmeter_steps** steps) {
  OPMETER_RETURN_IF(steps == nullptr, OPMETER_BAD_INPUT, "the result is null");
  *steps = new (std::nothrow) opmeter_steps;
  OPMETER_RETURN_IF(*steps == nullptr, OPMETER_TOO_LARGE, "out of memory");
  return nullptr;
}

opmeter_status opmeter_steps_add(opmeter_steps* steps, const void* bytes, std::size_t size) {
  return Guarded([&]() -> Status {
    if (steps == nullptr || (bytes == nullptr && size > 0))
      return BadInput("the steps or the bytes are null");
    OPMETER_ASSIGN(const std::vector<StepStat> rows,
                   tensorflow::ReadStepStats({static_cast<const char*>(bytes), size}));
    if (!rows.empty()) steps->Add(rows, 1);
    return {};
  });
}

opmeter_status opmeter_steps_summary(const opmeter_steps* steps, char** text) {
  return GiveText(text, [&]() -> Result<std::string> {
    if (steps == nullptr) return BadInput("the steps are null");
    return RenderTensorFlowSummary(steps->Summarise());
  });
}

void opmeter_steps_close(opmeter_steps* steps) { delete steps; }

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
