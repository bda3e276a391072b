#include "formats/formats.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/io/file.h"
#include "core/profile/validate.h"
#include "formats/chrome/reader.h"
#include "formats/content.h"
#include "formats/executorch/reader.h"
#include "formats/kineto/reader.h"
#include "formats/onnxruntime/reader.h"
#include "formats/openvino/reader.h"
#include "formats/opm/opm.h"
#include "formats/opr/reader.h"
#include "formats/runtimes_traits.h"
#include "formats/tensorflow/reader.h"
#include "formats/tensorrt/reader.h"
#include "formats/text.h"
#include "formats/tflite/reader.h"
#include "formats/xspace/reader.h"

namespace opmeter {
namespace {

template <Result<Profile> (*kRead)(Input&)>
Result<std::vector<Profile>> One(Input& input) {
  std::vector<Profile> profiles(1);
  OPMETER_ASSIGN(profiles[0], kRead(input));
  return profiles;
}

// Formats with a sure mark come first, and formats that must look at all of the content last.
constexpr auto kFormats = std::to_array<Format>({
    {"opm", {"opmeter", ".opm"}, kNoTraits, opm::Recognises, opm::Read},
    {"opr",
     {"An app", ".opr, which opmeter's library records"},
     kNoTraits,
     opr::Recognises,
     opr::Read},
    {"executorch",
     {"ExecuTorch", "ETDump"},
     executorch::kTraits,
     executorch::Recognises,
     executorch::Read},
    {"onnxruntime",
     {"ONNX Runtime", "profile JSON, of a session or of single runs"},
     onnxruntime::kTraits,
     onnxruntime::Recognises,
     One<onnxruntime::Read>},
    {"kineto", {"PyTorch", "Kineto traces"}, kineto::kTraits, kineto::Recognises, kineto::Read},
    {"tensorrt",
     {"TensorRT", "trtexec --exportProfile, with --exportLayerInfo"},
     tensorrt::kTraits,
     tensorrt::Recognises,
     tensorrt::Read,
     tensorrt::Join},
    {"openvino",
     {"OpenVINO", "benchmark_app's counter reports, with its summary"},
     openvino::kTraits,
     openvino::Recognises,
     openvino::Read,
     openvino::Join},
    {"tflite",
     {"LiteRT/TFLite", "benchmark_model's log, CSV or proto"},
     tflite::kTraits,
     tflite::Recognises,
     tflite::Read},
    {"xspace",
     {"TF and JAX", "XSpace (.xplane.pb)"},
     xspace::kTraits,
     xspace::Recognises,
     xspace::Read},
    {"tensorflow",
     {"TensorFlow", "RunMetadata, timeline JSON, StatSummarizer text"},
     tensorflow::kTraits,
     tensorflow::Recognises,
     tensorflow::Read},
    {"chrome",
     {"Anything else", "Chrome trace JSON"},
     chrome::kTraits,
     chrome::Recognises,
     chrome::Read},
});

// A tool's console output, and advice on how to make the tool write a file that opmeter reads.
struct Printout {
  std::array<std::string_view, 2> marks;
  std::string_view advice;
};

constexpr auto kPrintouts = std::to_array<Printout>({
    {{"[Node type]", "[avg ms]"},
     "it has only benchmark_model's summary by node type; give its whole output, with the Run "
     "Order "
     "table that --enable_op_profiling=true prints"},
    {{"execType: ", "realTime"},
     "it is the console output of OpenVINO's benchmark_app -pc; run benchmark_app with "
     "-report_type average_counters, and show the folder of its reports"},
    {{"Self CPU %", "# of Calls"},
     "it is the table that PyTorch's profiler prints; call export_chrome_trace(\"trace.json\") on "
     "the profiler, and show that file"},
    {{"Total Time", "Instances"},
     "it is a kernel summary from Nsight Systems' `nsys stats`, which has no runs or operators; "
     "show "
     "your runtime's own profile, such as PyTorch's export_chrome_trace or `trtexec "
     "--exportProfile`"},
});

Status ExplainUnknown(std::string_view head) {
  OPMETER_TRY(RefuseLfsPointer(head));
  if (head.find_first_not_of(" \t\r\n") == std::string_view::npos) {
    return BadInput(
        "it is empty; most runtimes write a profile only when profiling ends, so a process that "
        "was killed leaves an empty file");
  }
  if (head.find_first_not_of("[] \t\r\n") == std::string_view::npos) {
    return BadInput("it holds no events; run the model before profiling ends");
  }
  if (head.starts_with('\x08') ||
      (head.size() > 8 && (head.substr(4, 4) == "ORTM" || head.substr(4, 4) == "TFL3"))) {
    return BadInput("it looks like a model, not a profile; use `opmeter run` on it");
  }
  if (head.find("\"ph\"") != std::string_view::npos &&
      head.find("\"ts\"") != std::string_view::npos) {
    return BadInput(
        "it has trace events, but they are not in one JSON array; if a logger added text to the "
        "lines, remove that text");
  }
  for (const auto& [marks, advice] : kPrintouts) {
    if (Has(head, marks[0]) && Has(head, marks[1])) return BadInput(advice);
  }
  return BadInput(
      "it is not a profile that opmeter reads (`opmeter show --help` lists the formats)");
}

// Files hold settings as text.
int ThreadsIn(const std::vector<Setting>& settings) {
  std::uint16_t count = 0;
  for (const auto& [name, value] : settings) {
    if (name == "threads") std::from_chars(value.data(), value.data() + value.size(), count);
  }
  return count;
}

}  // namespace

std::span<const Format> Formats() { return kFormats; }

const Traits& TraitsOf(std::string_view format) {
#define OPMETER_ROW(id) \
  if (format == #id) return id::kTraits;
  OPMETER_RUNTIMES_WITH_TRAITS(OPMETER_ROW)
#undef OPMETER_ROW
  const auto* const found = std::ranges::find(kFormats, format, &Format::name);
  return found == kFormats.end() ? kNoTraits : found->traits;
}

Result<std::vector<Profile>> ReadAs(const Format& format, Input& input) {
  OPMETER_ASSIGN(std::vector<Profile> profiles, format.read(input));
  OPMETER_CHECK(!profiles.empty());
  for (Profile& profile : profiles) {
    profile.source.traits = &TraitsOf(profile.source.format);
    profile.source.threads = ThreadsIn(profile.source.settings);
    if (profile.part != Part::kCompanion)
      OPMETER_TRY(Validate(profile).WithContext("it is damaged"));
  }
  return profiles;
}

Result<std::vector<Profile>> ReadProfiles(Input& input) {
  OPMETER_TRY(input.Peek(kHeadSize).status());
  const bool is_export = chrome::WasExported(input);
  for (const Format& format : kFormats) {
    if (is_export ? format.name == "chrome" : format.recognises(input))
      return ReadAs(format, input);
  }
  // A format that wanted all of the content has passed over the reason why it could not have it.
  if (input.size_hint() == 0 || input.size_hint() > kMaxWholeSize)
    OPMETER_TRY(Whole(input).status());
  return ExplainUnknown(Head(input));
}

}  // namespace opmeter
