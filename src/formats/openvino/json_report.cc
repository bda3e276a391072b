#include <simdjson.h>

#include "formats/json_document.h"
#include "formats/openvino/cells.h"
#include "formats/openvino/counters.h"
#include "formats/openvino/reports.h"
#include "formats/openvino/summary.h"
#include "formats/text.h"

namespace opmeter::openvino {
namespace {

using json_document::Element;
using json_document::Items;
using json_document::Text;
using json_document::Value;

template <typename T>
bool Get(const Value& value, T& into) {
  return value.get(into) == simdjson::SUCCESS;
}

// The Python tool writes its numbers as strings.
std::optional<double> Number(const Value& value) {
  double number = 0;
  return Get(value, number) && number >= 0 ? number : ParseNumber(Text(value));
}

Status AddTable(Element table, Counters& counters) {
  for (const Element node : Items(table["nodes"])) {
    OPMETER_TRY(counters.Add({Text(node["name"]), Text(node["status"]), Text(node["node_type"]),
                              Text(node["exec_type"]), Number(node["real_time"])}));
  }
  counters.EndTable(Number(table["total_real_time"]));
  return {};
}

// The Python tool drops every layer but the first from this report, and totals only that one.
bool LostItsLayers(Element root) {
  return Text(root["report_type"]) == "average" &&
         Items(root["avg_performance"]["nodes"]).size() == 1 &&
         root["avg_performance"]["total_real_time"].is_string();
}

Result<Profile> ReadCounters(Element root) {
  if (LostItsLayers(root)) {
    return BadInput(
        "Python's benchmark_app writes only the first layer to an average report in JSON; leave "
        "out -json_stats, or use -report_type detailed_counters");
  }
  Counters counters;
  if (Element table; Get(root["avg_performance"], table)) {
    OPMETER_TRY(AddTable(table, counters));
  } else {
    for (const Element request : Items(root["detailed_performance"])) {
      OPMETER_TRY(AddTable(request, counters));
    }
  }
  return std::move(counters).Finish();
}

void AddFacts(const Value& section, Facts& facts) {
  simdjson::dom::object object;
  if (!Get(section, object)) return;
  for (const auto [key, value] : object) {
    facts[Lower(key)] =
        value.is_number() ? simdjson::minify(value) : std::string(Text(Element(value)));
  }
}

Result<Profile> ReadSummary(Element root) {
  Facts setup;
  Facts results;
  AddFacts(root["cmd_options"], setup);
  AddFacts(root["configuration_setup"], setup);
  AddFacts(root["execution_results"], results);
  // With -pcseq, the Python tool overwrites these with the figures of the last group of shapes.
  if (results.contains("group")) {
    results.erase("avg latency");
    results.erase("max latency");
  }
  return SummaryOf(setup, results);
}

}  // namespace

Result<Profile> ReadJsonReport(std::string_view text) {
  simdjson::dom::parser parser;
  const std::optional<Element> root = json_document::ParseObject(parser, text);
  if (!root) {
    return BadInput(
        "its OpenVINO report is cut short or is not valid JSON; give the file as benchmark_app "
        "wrote it, with no log prefixes");
  }
  return (*root)["execution_results"].is_object() ? ReadSummary(*root) : ReadCounters(*root);
}

}  // namespace opmeter::openvino
