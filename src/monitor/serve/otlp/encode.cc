#include "monitor/serve/otlp/encode.h"

#include <algorithm>
#include <boost/nowide/utf/convert.hpp>

#include "monitor/serve/otlp/otlp.pb.h"

namespace opmeter::otlp {
namespace {

using metrics::Event;
using metrics::Kind;
using metrics::Point;

void Add(auto& holder, const std::string& key, const Event::Value& value) {
  pb::Attribute& attribute = *holder.add_attributes();
  attribute.set_key(key);
  pb::Value& stored = *attribute.mutable_value();
  if (const auto* text = std::get_if<std::string>(&value)) stored.set_text(*text);
  if (const auto* integer = std::get_if<std::int64_t>(&value)) stored.set_integer(*integer);
  if (const auto* real = std::get_if<double>(&value)) stored.set_real(*real);
}

pb::Request::OfScope& Begin(pb::Request& request, const Settings& settings) {
  pb::Request::OfResource& all = *request.mutable_of_resource();
  for (const auto& [key, value] : settings.resource) Add(*all.mutable_resource(), key, value);
  pb::Request::Scope& scope = *all.mutable_of_scope()->mutable_scope();
  scope.set_name("opmeter");
  scope.set_version(OPMETER_VERSION);
  return *all.mutable_of_scope();
}

Point Gain(Point point, const Moment& before, metrics::Metric metric,
           const metrics::Labels& labels) {
  const auto points = before.snapshot.find(metric);
  if (points == before.snapshot.end()) return point;
  const auto earlier = points->second.find(labels);
  // Its start differs if its model gave up its place meanwhile.
  if (earlier == points->second.end() || earlier->second.start_unix_ns != point.start_unix_ns)
    return point;
  point.value -= earlier->second.value;
  std::ranges::transform(point.buckets, earlier->second.buckets, point.buckets.begin(),
                         std::minus());
  point.start_unix_ns = before.unix_ns;
  return point;
}

void Describe(auto& stored, const metrics::Definition& definition, const metrics::Labels& labels,
              const Point& point, std::int64_t unix_ns) {
  if (point.start_unix_ns != 0) stored.set_start_unix_ns(point.start_unix_ns);
  stored.set_unix_ns(unix_ns);
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (!labels[i].empty()) Add(stored, definition.labels[i], labels[i]);
  }
}

void Fill(pb::Metric::Distribution& stored, const Point& point) {
  stored.set_sum(point.value);
  stored.mutable_bounds()->Add(metrics::Bounds().begin(), metrics::Bounds().end());
  std::uint64_t count = 0;
  for (const double bucket : point.buckets) {
    stored.add_buckets(static_cast<std::uint64_t>(bucket));
    count += static_cast<std::uint64_t>(bucket);
  }
  stored.set_count(count);
}

std::string FirstCharacters(const std::string& text, std::size_t most) {
  using boost::nowide::utf::convert_string;
  if (text.size() <= most) return text;
  const std::u32string wide = convert_string<char32_t>(text.data(), text.data() + text.size());
  return convert_string<char>(wide.data(), wide.data() + std::min(wide.size(), most));
}

}  // namespace

Payload Encode(const Moment& now, const Moment& before, const Settings& settings) {
  constexpr int kDelta = 1;
  constexpr int kCumulative = 2;
  pb::Request request;
  pb::Request::OfScope& scope = Begin(request, settings);
  std::size_t items = 0;
  for (const auto& [metric, points] : now.snapshot) {
    if (points.empty()) continue;
    const metrics::Definition& definition = DefinitionOf(metric);
    const Kind kind = definition.kind;
    pb::Metric stored;
    stored.set_name(definition.name);
    stored.set_description(definition.help);
    stored.set_unit(definition.unit);
    const int temporality = settings.deltas ? kDelta : kCumulative;
    if (kind == Kind::kHistogram) stored.mutable_histogram()->set_temporality(temporality);
    if (kind == Kind::kCounter) {
      stored.mutable_sum()->set_temporality(temporality);
      stored.mutable_sum()->set_is_monotonic(true);
    }
    for (const auto& [labels, total] : points) {
      const Point point =
          settings.deltas && kind != Kind::kGauge ? Gain(total, before, metric, labels) : total;
      if (kind == Kind::kHistogram) {
        pb::Metric::Distribution& one = *stored.mutable_histogram()->add_points();
        Describe(one, definition, labels, point, now.unix_ns);
        Fill(one, point);
      } else {
        pb::Metric::Number& one =
            *(kind == Kind::kGauge ? stored.mutable_gauge() : stored.mutable_sum())->add_points();
        Describe(one, definition, labels, point, now.unix_ns);
        one.set_value(point.value);
      }
    }
    items += points.size();
    scope.add_items(stored.SerializeAsString());
  }
  return {request.SerializeAsString(), items};
}

Payload Encode(std::span<const Event> events, const Settings& settings) {
  pb::Request request;
  pb::Request::OfScope& scope = Begin(request, settings);
  for (const Event& event : events) {
    pb::LogRecord record;
    record.set_event_name(event.name);
    record.set_unix_ns(event.unix_ns);
    record.set_observed_unix_ns(event.observed_unix_ns);
    record.set_severity(static_cast<int>(event.severity));
    record.set_severity_text(event.severity == Event::Severity::kError ? "ERROR" : "INFO");
    record.mutable_body()->set_text(event.body);
    // Where collectors from before the field look for it.
    Add(record, "event.name", event.name);
    for (const auto& [key, value] : event.attributes) {
      const auto* const text = std::get_if<std::string>(&value);
      Add(record, key,
          text == nullptr ? value : FirstCharacters(*text, settings.longest_attribute));
    }
    scope.add_items(record.SerializeAsString());
  }
  return {request.SerializeAsString(), events.size()};
}

}  // namespace opmeter::otlp
