#include "monitor/serve/prometheus.h"

#include <prometheus/text_serializer.h>

#include <limits>

namespace opmeter {
namespace {

using metrics::Kind;

prometheus::ClientMetric Convert(const metrics::Definition& definition,
                                 const metrics::Labels& labels, const metrics::Point& point) {
  prometheus::ClientMetric one;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (!labels[i].empty())
      one.label.push_back({metrics::PrometheusLabel(definition.labels[i]), labels[i]});
  }
  one.counter.value = one.gauge.value = one.histogram.sample_sum = point.value;
  const std::span<const double> bounds = metrics::Bounds();
  for (std::size_t i = 0; i < point.buckets.size(); ++i) {
    one.histogram.sample_count += static_cast<std::uint64_t>(point.buckets[i]);
    one.histogram.bucket.push_back(
        {one.histogram.sample_count,
         i < bounds.size() ? bounds[i] : std::numeric_limits<double>::infinity()});
  }
  return one;
}

}  // namespace

std::string ToPrometheus(const metrics::Snapshot& snapshot) {
  using prometheus::MetricType;
  std::vector<prometheus::MetricFamily> families;
  for (const auto& [metric, points] : snapshot) {
    if (points.empty()) continue;
    const metrics::Definition& definition = DefinitionOf(metric);
    families.push_back({PrometheusName(definition), definition.help,
                        definition.kind == Kind::kCounter ? MetricType::Counter
                        : definition.kind == Kind::kGauge ? MetricType::Gauge
                                                          : MetricType::Histogram});
    for (const auto& [labels, point] : points)
      families.back().metric.push_back(Convert(definition, labels, point));
  }
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace opmeter
