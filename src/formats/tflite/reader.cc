#include "formats/tflite/reader.h"

#include "formats/content.h"
#include "formats/text.h"
#include "formats/tflite/log.h"
#include "formats/tflite/operators.h"
#include "formats/tflite/proto.h"

namespace opmeter::tflite {
namespace {

// For a proto with no initialisation, which only parsing can tell from other tools' large ones. An
// operator takes about 150 bytes.
constexpr std::size_t kMaxProtoSize = std::size_t{16} << 20;

bool HoldsBinaryProto(Input& input) {
  constexpr char kModelNameTag = '\x0a';
  constexpr char kInitTag = '\x12';
  constexpr char kRunsTag = '\x1a';
  const std::string_view head = Head(input);
  if (!head.starts_with(kModelNameTag) && !head.starts_with(kInitTag) &&
      !head.starts_with(kRunsTag)) {
    return false;
  }
  // An operator's name field, from the initialisation. It is there at any size, and in a file that
  // is cut short, which then gets its own message.
  if (Has(head, "\052\021AllocateTensors/0")) return true;
  const Result<std::string_view> bytes = input.Peek(kMaxProtoSize + 1);
  return bytes.ok() && bytes->size() <= kMaxProtoSize && IsBinaryProto(*bytes);
}

}  // namespace

bool Recognises(Input& input) {
  if (HoldsBinaryProto(input)) return true;
  constexpr std::size_t kSample = 512;
  if (Head(input).substr(0, kSample).find('\0') != std::string_view::npos) return false;
  // JSON traces are streamed, and must not be read whole here.
  if (StartsAsJson(Head(input))) return false;
  if (IsLog(Head(input))) return true;
  // A device's log may have any amount of other lines first.
  const Result<std::string_view> text = Whole(input);
  return text.ok() && text->size() > kHeadSize && IsLog(*text);
}

Result<std::vector<Profile>> Read(Input& input) {
  const bool binary = HoldsBinaryProto(input);
  OPMETER_ASSIGN(const std::string_view content, Whole(input));
  std::vector<Benchmark> benchmarks(1);
  if (binary) {
    OPMETER_ASSIGN(benchmarks[0], ReadBinaryProto(content));
  } else {
    OPMETER_ASSIGN(benchmarks, ReadLog(content));
  }
  std::vector<Profile> profiles;
  for (Benchmark& benchmark : benchmarks) profiles.push_back(ToProfile(std::move(benchmark)));
  return profiles;
}

}  // namespace opmeter::tflite
