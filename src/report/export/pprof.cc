#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "core/io/utf8.h"
#include "report/export/pprof.pb.h"
#include "report/export/text.h"
#include "report/export/writers.h"

namespace opmeter::exports {
namespace {

class Builder {
 public:
  explicit Builder(std::span<const Excerpt> excerpts) : has_roots_(excerpts.size() > 1) {
    Text("");
    bool has_self = false;
    for (const Excerpt& excerpt : excerpts) {
      has_device_ |= excerpt.summary.device.has_value();
      has_self |= excerpt.summary.whole > Nanos(0);
      profile_.add_comments(Text(excerpt.label + ": " + Describe(excerpt, Content::kTotals)));
    }
    AddColumn("self");
    if (has_device_) AddColumn("device");
    profile_.set_default_column(Text(has_device_ && !has_self ? "device" : "self"));
    // Without this, pprof looks for a program to take the names from.
    pprof::Mapping& mapping = *profile_.add_mappings();
    mapping.set_id(kMapping);
    mapping.set_file(Text(has_roots_ ? "opmeter" : excerpts[0].label));
    mapping.set_has_functions(true);
    for (const Excerpt& excerpt : excerpts) Add(excerpt);
  }

  const pprof::Profile& profile() const { return profile_; }

 private:
  static constexpr std::uint64_t kMapping = 1;

  void Add(const Excerpt& excerpt) {
    const Summary& summary = excerpt.summary;
    for (const OperatorSummary& op : summary.operators) {
      pprof::Sample& sample =
          AddSample(excerpt, StackOf(op, summary), op.self, op.device.value_or(Nanos(0)));
      AddLabel(sample, "operator", op.name);
      AddLabel(sample, "type", op.type);
      AddLabel(sample, "family", std::string(op.family));
      AddLabel(sample, "backend", op.backend);
    }
    if (summary.unattributed)
      AddSample(excerpt, {.name = std::string(kUnattributed)}, *summary.unattributed, Nanos(0));
  }

  pprof::Sample& AddSample(const Excerpt& excerpt, const Stack& stack, Nanos self, Nanos device) {
    pprof::Sample& sample = *profile_.add_samples();
    sample.add_locations(Location(stack.name.empty() ? "(unnamed)" : stack.name));
    for (const std::string& scope : std::views::reverse(stack.scopes))
      sample.add_locations(Location(scope));
    if (has_roots_) {
      sample.add_locations(Location(excerpt.label));
      AddLabel(sample, "profile", excerpt.label);
    }
    sample.add_values(self.count());
    if (has_device_) sample.add_values(device.count());
    return sample;
  }

  void AddColumn(const std::string& name) {
    pprof::Column& column = *profile_.add_columns();
    column.set_name(Text(name));
    column.set_unit(Text("nanoseconds"));
  }

  void AddLabel(pprof::Sample& sample, const std::string& name, const std::string& value) {
    if (value.empty()) return;
    pprof::Label& label = *sample.add_labels();
    label.set_name(Text(name));
    label.set_value(Text(value));
  }

  // Each has one function, with the same id.
  std::uint64_t Location(const std::string& name) {
    const auto [place, is_new] = locations_.try_emplace(name, locations_.size() + 1);
    if (is_new) {
      pprof::Function& function = *profile_.add_functions();
      function.set_id(place->second);
      function.set_name(Text(name));
      pprof::Location& location = *profile_.add_locations();
      location.set_id(place->second);
      location.set_mapping(kMapping);
      location.add_lines()->set_function(place->second);
    }
    return place->second;
  }

  std::int64_t Text(const std::string& text) {
    const auto [place, is_new] = texts_.try_emplace(text, profile_.strings_size());
    if (is_new) profile_.add_strings(ValidUtf8(text));
    return place->second;
  }

  pprof::Profile profile_;
  bool has_roots_;
  bool has_device_ = false;
  std::unordered_map<std::string, std::int64_t> texts_;
  std::unordered_map<std::string, std::uint64_t> locations_;
};

}  // namespace

void WritePprof(std::span<const Excerpt> excerpts, Outlet& out) {
  std::string bytes;
  google::protobuf::io::StringOutputStream plain(&bytes);
  google::protobuf::io::GzipOutputStream gzip(&plain);
  if (!Builder(excerpts).profile().SerializeToZeroCopyStream(&gzip) || !gzip.Close())
    return out.Fail(TooLarge("pprof's format cannot hold so many operators; use --to csv"));
  out.Add(bytes);
}

}  // namespace opmeter::exports
