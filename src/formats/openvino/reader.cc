#include "formats/openvino/reader.h"

#include "formats/content.h"
#include "formats/openvino/cells.h"
#include "formats/openvino/reports.h"
#include "formats/text.h"

namespace opmeter::openvino {
namespace {

Result<Profile> RefuseLog(std::string_view /*text*/) {
  return BadInput(
      "it is benchmark_app's log, which shortens layer names; add -report_type average_counters, "
      "and give the reports that it writes");
}

bool HasTable(std::string_view head) {
  while (!head.empty()) {
    if (HasTitles(TakeLine(head))) return true;
  }
  return false;
}

using Reader = Result<Profile> (*)(std::string_view text);

Reader ReaderFor(std::string_view head) {
  if (head.find('\0') != std::string_view::npos) return nullptr;
  const std::string lower = Lower(head);
  const auto has = [&](std::string_view mark) { return Has(lower, mark); };
  if (has(R"("avg_performance")") || has(R"("detailed_performance")") ||
      (has(R"("execution_results")") && has(R"("cmd_options")"))) {
    return ReadJsonReport;
  }
  if (HasTable(head)) return ReadCsvCounters;
  constexpr std::string_view kFirstSection = "command line parameters";
  if (lower.starts_with(kFirstSection) ||
      (has(kFirstSection) && (has("configuration setup") || has("execution results")))) {
    return ReadCsvSummary;
  }
  return has("[step 1/11] parsing and validating") ? RefuseLog : nullptr;
}

}  // namespace

bool Recognises(Input& input) { return ReaderFor(Head(input)) != nullptr; }

Result<std::vector<Profile>> Read(Input& input) {
  const Reader read = ReaderFor(Head(input));
  OPMETER_CHECK(read != nullptr);
  OPMETER_ASSIGN(const std::string_view text, Whole(input));
  std::vector<Profile> profiles(1);
  OPMETER_ASSIGN(profiles[0], read(text));
  profiles[0].source.format = "openvino";
  return profiles;
}

}  // namespace opmeter::openvino
