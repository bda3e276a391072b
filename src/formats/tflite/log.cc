#include "formats/tflite/log.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "formats/text.h"
#include "formats/tflite/printed.h"
#include "formats/tflite/proto.h"
#include "formats/tflite/table.h"

namespace opmeter::tflite {
namespace {

constexpr std::string_view kInitBanner = "Profiling Info for Benchmark Initialization:";
constexpr std::string_view kRunsBanner = "Profiling Info for Regular Benchmark Runs:";
constexpr std::string_view kTextProto = "runtime_profile {";

// The parts of one benchmark's output, in their order. Going back starts another benchmark.
enum class Stage : std::uint8_t { kSetUp, kTiming, kInitTables, kRunTables };

// A benchmark that is being read, and where its log has got to.
struct OpenBenchmark : PrintedBenchmark {
  Stage stage = Stage::kSetUp;
  std::set<std::uint32_t> indices;
  std::uint32_t next_index = 0;
  bool graph_open = false;
  std::optional<Layout> layout;  // While rows are being read.
};

class LogReader {
 public:
  Result<std::vector<Benchmark>> Read(std::string_view text) && {
    for (std::string_view rest = text; !rest.empty();) {
      const std::size_t start = text.size() - rest.size();
      const std::string_view line = TakeLine(rest);
      if (const std::size_t proto = line.find(kTextProto); proto != std::string_view::npos) {
        EnterRunTables();
        OPMETER_ASSIGN(const std::size_t end, ReadTextProto(text, start + proto, now_.benchmark));
        rest = text.substr(end);
      } else {
        OPMETER_TRY(ReadLine(Uncoloured(line)));
      }
    }
    Finish();
    if (done_.empty()) return ExplainNoOperators();
    if (unprofiled_ > 0) {
      done_[0].warnings.push_back(
          {"benchmarks_skipped",
           fmt::format("{} of the log's benchmarks have no operator times, and were left out; they "
                       "need --enable_op_profiling=true",
                       unprofiled_)});
    }
    return std::move(done_);
  }

 private:
  Status ReadLine(std::string_view line) {
    if (now_.layout) {
      if (std::optional<Row> row = ParseRow(line, *now_.layout)) {
        now_.graphs.back().rows.push_back(*std::move(row));
        return {};
      }
    }
    OPMETER_ASSIGN(const std::optional<Layout> layout, ParseHeader(line));
    if (layout) {
      StartTable(*layout);
    } else if (Has(line, "Timings (microseconds):")) {
      return CloseGraph(line);
    } else if (!ReadHeading(line) && !ReadTiming(line)) {
      ReadSetUp(line);
    }
    return {};
  }

  // A spreadsheet takes "=== Run Order ===" for a formula, so the order of the tables must do.
  void StartTable(const Layout& layout) {
    now_.layout.reset();
    if (now_.stage == Stage::kInitTables || now_.graph_open) return;
    if (now_.indices.contains(now_.next_index)) Finish();
    now_.stage = Stage::kRunTables;
    now_.indices.insert(now_.next_index);
    now_.graphs.push_back({std::exchange(now_.next_index, 0)});
    now_.graph_open = true;
    now_.layout = layout;
  }

  Status CloseGraph(std::string_view line) {
    now_.layout.reset();
    if (!std::exchange(now_.graph_open, false)) return {};
    const Statistics totals = ParseStatistics(line);
    if (totals.count > 1 && Has(line, "curr=") && !totals.times.first) {
      return Unsupported(
          "its table holds totals over an unknown number of runs; profile the model with "
          "benchmark_model");
    }
    // Without its mean the line was cut, perhaps in the middle of the count.
    if (totals.times.mean || totals.count == 0) now_.graphs.back().totals = totals;
    return {};
  }

  bool ReadHeading(std::string_view line) {
    if (Has(line, kInitBanner)) {
      Enter(Stage::kInitTables);
      now_.has_init_tables = true;
    } else if (Has(line, kRunsBanner)) {
      EnterRunTables();
    } else if (const auto index = CountAfter(line, "Subgraph (index:")) {
      now_.next_index = static_cast<std::uint32_t>(*index);
      now_.graph_open = false;
    } else if (Has(line, "Delegate internal:")) {
      now_.next_index = Graph::kInsideDelegates;
      now_.graph_open = false;
    } else if (Has(line, "= Run Order =")) {
      now_.graph_open = false;
    } else if (const auto count = CountAfter(line, "Number of nodes executed:")) {
      if (now_.graph_open) now_.graphs.back().declared_rows = count;
    } else if (!Has(line, "= Top by ") && !Has(line, "= Summary by ")) {
      return false;
    }
    now_.layout.reset();
    return true;
  }

  bool ReadTiming(std::string_view line) {
    if (Has(line, "count=") && Has(line, " curr=") && !Has(line, "Memory (bytes)")) {
      if (now_.timings.size() == 2) Finish();
      Enter(Stage::kTiming);
      now_.timings.push_back(ParseStatistics(line));
    } else if (Has(line, "Inference timings in us:")) {
      Enter(Stage::kTiming);
      now_.first = MicrosAfter(line, "First inference:");
      now_.mean = MicrosAfter(line, "Inference (avg):");
    } else if (Has(line, "Average inference timings in us:")) {
      // Old versions print it before the tables or after them.
      now_.mean = MicrosAfter(line, Has(line, "no stats:") ? "no stats:" : "Inference:");
    } else {
      return false;
    }
    return true;
  }

  void ReadSetUp(std::string_view line) {
    const auto value = [&](std::string_view label) {
      const std::string_view rest = After(line, label);
      return std::string(rest.substr(0, rest.rfind(']')));
    };
    if (Has(line, "STARTING!")) {
      Finish();
    } else if (Has(line, "Graph: [")) {
      Enter(Stage::kSetUp);
      now_.benchmark.source.model = value("Graph: [");
    } else if (Has(line, "Num threads: [")) {
      Enter(Stage::kSetUp);
      now_.benchmark.source.settings = {{"threads", value("Num threads: [")}};
    } else if (Has(line, "Enable op profiling: [")) {
      Enter(Stage::kSetUp);
      now_.was_profiled = Has(line, "Enable op profiling: [1]");
      asked_for_operators_ |= now_.was_profiled == true;
    } else if (Has(line, "Created TensorFlow Lite ") && Has(line, "delegate for ")) {
      if (now_.stage == Stage::kRunTables && !now_.graph_open) Finish();
      const std::string_view name = After(line, "delegate for ");
      now_.benchmark.delegates.emplace(Has(line, "XNNPACK") ? "XNNPACK"
                                                            : name.substr(0, name.find('.')));
    }
  }

  void Enter(Stage stage) {
    if (stage < now_.stage) Finish();
    now_.stage = stage;
  }

  void EnterRunTables() {
    if (now_.stage == Stage::kRunTables) Finish();
    now_.stage = Stage::kRunTables;
    now_.next_index = 0;
  }

  void Finish() {
    has_tables_ |= now_.stage >= Stage::kInitTables;
    Benchmark benchmark = BenchmarkOf(std::exchange(now_, {}));
    if (HasOperators(benchmark)) {
      done_.push_back(std::move(benchmark));
    } else if (benchmark.latency.mean) {
      ++unprofiled_;
    }
  }

  // The initialisation has none, which tells its tables apart when their banner is lost.
  static bool HasOperators(const Benchmark& benchmark) {
    return std::ranges::any_of(benchmark.graphs, [](const Graph& graph) {
      return std::ranges::any_of(graph.nodes, [](const Node& node) {
        return node.type != "AllocateTensors" && node.type != "ModifyGraphWithDelegate";
      });
    });
  }

  Status ExplainNoOperators() const {
    if (has_tables_) {
      return BadInput(
          "it is benchmark_model's output, but no operator of the regular runs can be read; give "
          "the whole output, with no line wrapped");
    }
    if (asked_for_operators_) {
      return BadInput(
          "it is a benchmark_model log that ends before its operator times; if the times went to "
          "--op_profiling_output_file or --profiling_output_csv_file, show that file");
    }
    return BadInput(
        "it is a benchmark_model log made without op profiling; run it again with "
        "--enable_op_profiling=true (--use_profiler=true for LiteRT's own tool)");
  }

  OpenBenchmark now_;
  std::vector<Benchmark> done_;
  std::size_t unprofiled_ = 0;
  bool asked_for_operators_ = false;
  bool has_tables_ = false;
};

// TensorFlow's nodes cannot have the names that TFLite gives to its own.
bool HasRowOfTflite(std::string_view text) {
  constexpr std::size_t kReach = 4096;
  const std::size_t header = text.find("cdf%");
  if (header == std::string_view::npos) return false;
  text = text.substr(header - std::min(header, kReach), 2 * kReach);
  std::optional<Layout> layout;
  while (!text.empty()) {
    const std::string line = Uncoloured(TakeLine(text));
    if (!layout) {
      if (const auto parsed = ParseHeader(line); parsed.ok()) layout = *parsed;
    } else if (const std::optional<Row> row = ParseRow(line, *layout)) {
      if (row->name.starts_with('[') || row->name == "AllocateTensors/0" ||
          (row->name.starts_with("Delegate/") && Has(row->name, ":"))) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

bool IsLog(std::string_view text) {
  constexpr auto kMarks = std::to_array<std::string_view>(
      {kRunsBanner, kInitBanner, "Running benchmark for at least ", "Inference timings in us: Init",
       "Log parameter values verbosely", "Inter-run delay (seconds)", "per_op_profiles {"});
  const std::string_view old_summary = After(text, "Average inference timings in us: Warmup:");
  return std::ranges::any_of(kMarks, [&](std::string_view mark) { return Has(text, mark); }) ||
         Has(old_summary.substr(0, old_summary.find('\n')), ", Init:") || HasRowOfTflite(text);
}

Result<std::vector<Benchmark>> ReadLog(std::string_view text) { return LogReader().Read(text); }

}  // namespace opmeter::tflite
