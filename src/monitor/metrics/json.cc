#include "monitor/metrics/json.h"

#include <nlohmann/json.hpp>

namespace opmeter::metrics {

std::string ToJson(const Snapshot& snapshot) {
  using Json = nlohmann::json;
  constexpr std::array kKinds = {"counter", "gauge", "histogram"};
  Json all = Json::array();
  for (const auto& [metric, points] : snapshot) {
    const Definition& definition = DefinitionOf(metric);
    Json rows = Json::array();
    for (const auto& [labels, point] : points)
      rows.push_back({{"labels", labels}, {"value", point.value}, {"buckets", point.buckets}});
    all.push_back({{"kind", kKinds[static_cast<std::size_t>(definition.kind)]},
                   {"name", definition.name},
                   {"prometheus_name", PrometheusName(definition)},
                   {"unit", definition.unit},
                   {"help", definition.help},
                   {"labels", definition.labels},
                   {"points", std::move(rows)}});
  }
  return Json{{"bounds", Bounds()}, {"metrics", std::move(all)}}.dump();
}

}  // namespace opmeter::metrics
