#include <fmt/compile.h>

#include "analysis/export/slices.h"
#include "report/export/text.h"
#include "report/export/writers.h"

namespace opmeter::exports {
namespace {

// One excerpt, as one process. Each event but the file's first starts with a comma.
class Process : public SliceSink {
 public:
  Process(const Excerpt& excerpt, std::size_t pid, std::uint64_t& last_id, Outlet& out)
      : pid_(pid), last_id_(last_id), out_(out) {
    for (const std::string& shape : excerpt.profile.shapes) shapes_.Add(JsonString(shape));
    out.Add(fmt::format(R"({}{{"ph":"M","pid":{},"name":"process_name","args":{{"name":{}}}}})",
                        pid > 1 ? ",\n" : "", pid, JsonString(excerpt.label)));
    Add(fmt::format(R"({{"ph":"M","pid":{},"name":"process_labels","args":{{"labels":{}}}}})", pid,
                    JsonString(Describe(excerpt, Content::kCalls))));
  }

  void AddKind(const SliceKind& kind) override {
    // Readers take an event with no name for a damaged one.
    Kind& text = kinds_.emplace_back(Kind{fmt::format(
        R"("name":{},"cat":{})", JsonString(kind.name.empty() ? "(unnamed)" : kind.name),
        JsonString(kind.category))});
    for (const auto& [name, value] : kind.facts) {
      text.facts += fmt::format("{}{}:{}", text.facts.empty() ? "" : ",", JsonString(name),
                                JsonString(value));
    }
  }

  void AddLane(const Lane& lane) override {
    threads_.push_back({++last_id_, lane.holds_runs});
    if (lane.holds_runs) return;
    Add(fmt::format(R"({{"ph":"M","pid":{},"tid":{},"name":"thread_name","args":{{"name":{}}}}})",
                    pid_, last_id_, JsonString(lane.name)));
  }

  void Begin(const Slice& slice) override {
    const Kind& kind = kinds_[slice.kind];
    const std::string place = fmt::format(FMT_COMPILE(R"("pid":{},"tid":{},"ts":{})"), pid_,
                                          threads_[slice.lane].id, Microseconds(slice.start));
    if (threads_[slice.lane].holds_runs) return AddRun(slice, place);
    const bool has_shape = slice.shape != kNo<ShapeId>;
    const std::string_view before_shape = kind.facts.empty() ? R"("inputs":)" : R"(,"inputs":)";
    Add(fmt::format(FMT_COMPILE(R"({{"ph":"X",{},"dur":{},{},"args":{{{}{}{}}}}})"), place,
                    Microseconds(slice.duration), kind.names, kind.facts,
                    has_shape ? before_shape : "",
                    has_shape ? std::string_view(shapes_[slice.shape]) : ""));
    for (const std::uint64_t launch : slice.launches) AddFlow(R"("ph":"s")", place, launch);
    if (slice.launched_as != 0) AddFlow(R"("ph":"f","bp":"e")", place, slice.launched_as);
  }

 private:
  struct Kind {
    std::string names;
    std::string facts;
  };

  struct Thread {
    std::uint64_t id = 0;  // No process, and no thread of another, has the same.
    bool holds_runs = false;
  };

  // As asynchronous events, which no reader counts among a thread's work.
  void AddRun(const Slice& slice, const std::string& place) {
    const Kind& kind = kinds_[slice.kind];
    const std::string id = fmt::format(R"("id2":{{"local":"{:#x}"}})", slice.lane);
    Add(fmt::format(R"({{"ph":"b",{},{},{},"args":{{{}}}}})", place, id, kind.names, kind.facts));
    Add(fmt::format(R"({{"ph":"e","pid":{},"tid":{},"ts":{},{},{}}})", pid_,
                    threads_[slice.lane].id, Microseconds(slice.start + slice.duration), id,
                    kind.names));
  }

  void AddFlow(std::string_view phase, const std::string& place, std::uint64_t launch) {
    Add(fmt::format(R"({{{},{},"id":{},"name":"launch","cat":"launch"}})", phase, place,
                    (std::uint64_t{pid_} - 1) << 32 | launch));
  }

  void Add(const std::string& event) {
    out_.Add(",\n");
    out_.Add(event);
  }

  std::size_t pid_;
  std::uint64_t& last_id_;
  Outlet& out_;
  Table<ShapeId, std::string> shapes_;
  std::vector<Kind> kinds_;
  std::vector<Thread> threads_;
};

}  // namespace

void WriteChrome(std::span<const Excerpt> excerpts, Outlet& out) {
  // opmeter's own reader knows the file by its first key.
  out.Add(R"({"writer":"opmeter","displayTimeUnit":"ns","traceEvents":[
)");
  std::size_t pid = 0;
  std::uint64_t last_id = excerpts.size();
  for (const Excerpt& excerpt : excerpts) {
    Process process(excerpt, ++pid, last_id, out);
    WarnOfOverlaps(excerpt, WalkSlices(excerpt, process), out);
  }
  out.Add("\n]}\n");
}

}  // namespace opmeter::exports
