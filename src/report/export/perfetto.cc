#include <unordered_map>

#include "analysis/export/slices.h"
#include "core/io/utf8.h"
#include "report/export/perfetto.pb.h"
#include "report/export/text.h"
#include "report/export/writers.h"

namespace opmeter::exports {
namespace {

// Perfetto's own numbers.
constexpr int kSliceBegin = 1;
constexpr int kSliceEnd = 2;
constexpr int kOrderByRank = 3;
constexpr std::uint32_t kClearsInterned = 1;
constexpr std::uint32_t kNeedsInterned = 2;

using Known = std::unordered_map<std::string, std::uint64_t>;

// The text's number. A new one is also added to `fresh`.
std::uint64_t Intern(Known& known, google::protobuf::RepeatedPtrField<perfetto::Text>& fresh,
                     const std::string& text) {
  const auto [place, is_new] = known.try_emplace(text, known.size() + 1);
  if (is_new) {
    perfetto::Text& entry = *fresh.Add();
    entry.set_number(place->second);
    entry.set_text(ValidUtf8(text));
  }
  return place->second;
}

// One excerpt, as one group of tracks and one sequence of packets.
class Sequence : public SliceSink {
 public:
  Sequence(const Excerpt& excerpt, std::uint32_t number, Outlet& out)
      : shapes_(excerpt.profile.shapes),
        shape_numbers_(shapes_.size()),
        number_(number),
        out_(out) {
    perfetto::Track& group = *packet().mutable_track();
    group.set_id(Id(0));
    group.set_name(ValidUtf8(excerpt.label));
    group.set_description(Describe(excerpt, Content::kCalls));
    group.set_child_order(kOrderByRank);
    Send(kClearsInterned);
  }

  void AddKind(const SliceKind& kind) override {
    perfetto::Interned& fresh = *packet().mutable_interned();
    perfetto::Event& event = kinds_.emplace_back();
    event.set_type(kSliceBegin);
    event.set_name(Intern(names_, *fresh.mutable_names(), kind.name));
    if (!kind.category.empty())
      event.add_categories(Intern(categories_, *fresh.mutable_categories(), kind.category));
    for (const auto& [name, value] : kind.facts) *event.add_annotations() = Annotation(name, value);
    Send(kNeedsInterned);
  }

  void AddLane(const Lane& lane) override {
    perfetto::Track& track = *packet().mutable_track();
    track.set_id(Id(++lanes_));
    track.set_parent(Id(0));
    track.set_name(ValidUtf8(lane.name));
    track.set_rank(lanes_);
    Send(kNeedsInterned);
  }

  void Begin(const Slice& slice) override {
    perfetto::Event& event = EventAt(slice.lane, slice.start);
    event.MergeFrom(kinds_[slice.kind]);
    if (slice.shape != kNo<ShapeId>) {
      perfetto::Annotation& inputs = shape_numbers_[slice.shape];
      if (!inputs.has_name()) inputs = Annotation("inputs", shapes_[slice.shape]);
      *event.add_annotations() = inputs;
    }
    for (const std::uint64_t launch : slice.launches) event.add_flows(Id(launch));
    if (slice.launched_as != 0) event.add_ending_flows(Id(slice.launched_as));
    Send(kNeedsInterned);
  }

  void End(std::size_t lane, Nanos time) override {
    EventAt(lane, time).set_type(kSliceEnd);
    Send(kNeedsInterned);
  }

 private:
  perfetto::Packet& packet() { return *trace_.mutable_packet(); }

  // For a track or a flow, which must differ from those of other sequences.
  std::uint64_t Id(std::uint64_t own) const { return std::uint64_t{number_} << 32 | own; }

  perfetto::Event& EventAt(std::size_t lane, Nanos time) {
    packet().set_time_ns(time.count());
    packet().mutable_event()->set_track(Id(lane + 1));
    return *packet().mutable_event();
  }

  perfetto::Annotation Annotation(const std::string& name, const std::string& value) {
    perfetto::Interned& fresh = *packet().mutable_interned();
    perfetto::Annotation annotation;
    annotation.set_name(Intern(annotation_names_, *fresh.mutable_annotation_names(), name));
    annotation.set_value(Intern(annotation_values_, *fresh.mutable_annotation_values(), value));
    return annotation;
  }

  void Send(std::uint32_t flags) {
    packet().set_sequence(number_ + 1);  // Sequence 1 is that of Perfetto's own service.
    packet().set_flags(flags);
    trace_.SerializeToString(&bytes_);
    out_.Add(bytes_);
    trace_.Clear();
  }

  const Table<ShapeId, std::string>& shapes_;
  Table<ShapeId, perfetto::Annotation> shape_numbers_;
  std::uint32_t number_;
  Outlet& out_;
  std::int32_t lanes_ = 0;
  std::vector<perfetto::Event> kinds_;
  Known categories_;
  Known names_;
  Known annotation_names_;
  Known annotation_values_;
  perfetto::Trace trace_;
  std::string bytes_;
};

}  // namespace

void WritePerfetto(std::span<const Excerpt> excerpts, Outlet& out) {
  std::uint32_t number = 0;
  for (const Excerpt& excerpt : excerpts) {
    Sequence sequence(excerpt, ++number, out);
    WarnOfOverlaps(excerpt, WalkSlices(excerpt, sequence), out);
  }
}

}  // namespace opmeter::exports
