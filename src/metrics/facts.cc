#include "metrics/facts.h"

#include <fmt/format.h>

#include "formats/opr/view.h"
#include "metrics/metrics.h"

namespace opmeter::metrics {

using json_document::Text;

ModelFacts FactsOf(const opr::Totals& totals, std::size_t place) {
  if (place == wire::kOtherModels) return {kOther};
  const auto model = totals.models.find(place);
  if (place == wire::kNoModel || model == totals.models.end()) return {};
  simdjson::dom::parser parser;
  const auto facts = opr::ParseFacts(parser, model->second.facts);
  if (!facts) return {"(unnamed)"};
  const std::string_view path = Text((*facts)["path"]);
  const std::string_view name = path.substr(path.rfind('/') + 1);
  std::vector<std::string_view> providers;
  for (const json_document::Element one : json_document::Items((*facts)["providers"]))
    providers.push_back(Text(simdjson::dom::element(one)));
  return {name.empty() ? "(unnamed)" : Clean(name),
          Clean(Text((*facts)["hash"])),
          Clean(path, wire::kLongestName),
          Clean(Text((*facts)["runtime"])),
          Clean(Text((*facts)["runtime_version"])),
          Clean(fmt::to_string(fmt::join(providers, ","))),
          Clean(Text((*facts)["settings"]["threads"]))};
}

ProcessFacts FactsOf(const opr::Totals& totals) {
  ProcessFacts process;
  simdjson::dom::parser parser;
  if (const auto facts = opr::ParseFacts(parser, totals.facts)) {
    process = {Clean(Text((*facts)["id"])), Clean(Text((*facts)["program"])),
               Clean(Text((*facts)["host"]))};
    if ((*facts)["pid"].get(process.pid) != simdjson::SUCCESS) process.pid = 0;
  }
  // A process can make one recording after another.
  process.id += fmt::format("-{:x}", totals.header.start_ticks);
  return process;
}

}  // namespace opmeter::metrics
