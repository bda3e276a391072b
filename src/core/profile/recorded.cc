#include "core/profile/recorded.h"

#include <algorithm>
#include <cmath>

#include "app/wire/recording.h"

namespace opmeter {
namespace {

struct Place {
  MeanNanos value;
  MeanNanos low;
  MeanNanos high;
};

// Estimates the latency of the run with this zero-based rank, assuming that the runs in its bucket
// are spread evenly.
Place PlaceOf(const LatencyCounts& counts, double rank) {
  const MeanNanos most = counts.most;
  const MeanNanos least = std::min(counts.least, counts.most);
  if (rank <= 0) return {least, least, least};
  if (rank >= static_cast<double>(counts.count) - 1) return {most, most, most};
  for (const auto& [start, bucket] : counts.buckets) {
    const auto count = static_cast<double>(bucket.count);
    if (rank < count) {
      const MeanNanos low = std::clamp<MeanNanos>(start, least, most);
      const MeanNanos high = std::clamp<MeanNanos>(bucket.end, least, most);
      return {low + (high - low) * (rank + 0.5) / count, low, high};
    }
    rank -= count;
  }
  return {most, most, most};
}

// Interpolates between the two nearest ranks, as is done when every run's latency is known.
Place QuantileOf(const LatencyCounts& counts, double share) {
  const double rank = share * (static_cast<double>(counts.count) - 1);
  const Place below = PlaceOf(counts, std::floor(rank));
  const Place above = PlaceOf(counts, std::ceil(rank));
  const auto between = [&](MeanNanos Place::* part) {
    return below.*part + (above.*part - below.*part) * (rank - std::floor(rank));
  };
  return {between(&Place::value), between(&Place::low), between(&Place::high)};
}

}  // namespace

void LatencyCounts::Add(const LatencyCounts& other) {
  for (const auto& [start, bucket] : other.buckets)
    buckets[start] = {bucket.end, buckets[start].count + bucket.count};
  count += other.count;
  sum += other.sum;
  least = std::min(least, other.least);
  most = std::max(most, other.most);
}

LatencyFigures LatencyCounts::Figures() const {
  using std::chrono::round;
  if (count == 0) return {};
  // A live or killed writer may have added a run to the sum and not yet to its bucket.
  const MeanNanos mean =
      std::clamp<MeanNanos>(sum / static_cast<double>(count), std::min(least, most), most);
  return {.mean = round<Nanos>(mean),
          .median = round<Nanos>(QuantileOf(*this, 0.5).value),
          .p90 = round<Nanos>(QuantileOf(*this, 0.9).value),
          .p99 = round<Nanos>(QuantileOf(*this, 0.99).value),
          .max = most};
}

void RecordedRuns::Add(const RecordedRuns& other) {
  const std::optional<Nanos> first = latency.first ? latency.first : other.latency.first;
  timed.Add(other.timed);
  sampled += other.sampled;
  failed += other.failed;
  time += other.time;
  latency = timed.Figures();
  latency.first = first;
}

void RecordedShape::Add(const RecordedShape& other) {
  const auto own = static_cast<double>(runs.total());
  const auto more = static_cast<double>(other.runs.total());
  if (own + more > 0) elements += (other.elements - elements) * more / (own + more);
  runs.Add(other.runs);
  // The group that has its samples.
  if (samples == 0) group = other.group;
  samples += other.samples;
  if (!phase) phase = other.phase;
  overlapped += other.overlapped;
  overlapped_time += other.overlapped_time;
  memory_bytes = std::max(memory_bytes, other.memory_bytes);
}

void OperatorTally::Add(const OperatorTally& other) {
  *this = {calls + other.calls,        usual + other.usual,   inner + other.inner,
           std::max(most, other.most), spikes + other.spikes, spike_time + other.spike_time};
}

OperatorTally OperatorTally::WithLongestJudged() const {
  const double others = calls - spikes - 1;
  if (others < 1 || most > usual || !wire::IsSpike(most.count(), (usual - most).count() / others))
    return *this;
  return {calls, usual - most, inner, MeanNanos(0), spikes + 1, spike_time + most};
}

std::optional<std::uint64_t> Recorded::peak_bytes() const {
  std::optional<std::uint64_t> peak;
  for (const auto& one : processes) peak = std::max(peak, one->peak_bytes);
  return peak;
}

std::vector<SizeBand> SizeBands(const Recorded& recorded, std::size_t most) {
  std::vector<const RecordedShape*> shapes;
  for (const RecordedShape& shape : recorded.shapes) {
    if (!shape.example.empty() && shape.runs.timed.count + shape.runs.sampled > 0)
      shapes.push_back(&shape);
  }
  if (shapes.empty()) return {};
  std::ranges::stable_sort(shapes, {}, &RecordedShape::elements);
  const auto place = [&](const RecordedShape* shape) {
    return std::log2((shape->elements + 1) / (shapes.front()->elements + 1));
  };
  const double width = place(shapes.back()) / static_cast<double>(most) * (1 + 1e-9) + 1e-9;
  std::vector<SizeBand> bands;
  for (const RecordedShape* shape : shapes) {
    if (bands.empty() ||
        std::floor(place(shape) / width) != std::floor(place(bands.back().least) / width))
      bands.push_back({shape});
    bands.back().most = shape;
    bands.back().all.Add(*shape);
  }
  return bands;
}

MeanNanos LatencyCounts::MeanWithin(double times) const {
  const MeanNanos limit = times * QuantileOf(*this, 0.5).value;
  MeanNanos within = sum;
  MeanNanos by_middles{};
  auto runs = static_cast<double>(count);
  for (const auto& [start, bucket] : buckets) {
    const MeanNanos time =
        MeanNanos(start + std::min(bucket.end, most)) / 2 * static_cast<double>(bucket.count);
    if (start <= limit) {
      by_middles += time;
      continue;
    }
    within -= time;
    runs -= static_cast<double>(bucket.count);
  }
  // The exact sum is better than the buckets' middles, unless the runs left out outweigh the rest.
  return (2 * within > sum ? within : by_middles) / std::max(runs, 1.0);
}

double LatencyCounts::MedianUncertainty() const {
  // The ranks that hold it 95 times in 100, out to the ends of their buckets.
  const double reach = 0.98 / std::sqrt(std::max(static_cast<double>(count), 1.0));
  const MeanNanos value = QuantileOf(*this, 0.5).value;
  const MeanNanos low = QuantileOf(*this, 0.5 - reach).low;
  const MeanNanos high = QuantileOf(*this, 0.5 + reach).high;
  return value > MeanNanos(0) ? std::max(high - value, value - low) / value : 0;
}

}  // namespace opmeter
