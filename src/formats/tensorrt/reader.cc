#include "formats/tensorrt/reader.h"

#include "formats/content.h"
#include "formats/tensorrt/layer_info.h"
#include "formats/tensorrt/layer_times.h"
#include "formats/tensorrt/log.h"
#include "formats/text.h"

namespace opmeter::tensorrt {
namespace {

enum class Kind : std::uint8_t { kOther, kLayerTimes, kLayerInfo, kRunTimes, kLog };

// Without its white space, and no more than `size` characters of it.
std::string Squeezed(std::string_view text, std::size_t size) {
  std::string kept;
  for (const char c : text) {
    if (kept.size() == size) break;
    if (c != ' ' && c != '\t' && c != '\r' && c != '\n') kept += c;
  }
  return kept;
}

Kind KindOf(std::string_view head) {
  const auto has = [&](std::string_view mark) { return Has(head, mark); };
  if (has(std::string_view("\0", 1))) return Kind::kOther;
  if (has(R"("timeMs")") && has(R"("averageMs")")) return Kind::kLayerTimes;
  if (has(R"("computeMs")") && has(R"("latencyMs")")) return Kind::kRunTimes;
  if (!StartsAsJson(head) && HasProfileTable(head)) return Kind::kLog;
  if (has(R"("Layers")") &&
      (has(R"("LayerType")") || has(R"("Bindings")") || has(R"("I/O Tensors")"))) {
    return Kind::kLayerInfo;
  }
  if (has("&&&& RUNNING TensorRT.trtexec")) return Kind::kLog;
  // A long list of bare names, and a profile of nothing.
  const std::string opening = Squeezed(head, 16);
  if (opening.starts_with(R"({"Layers":[")")) return Kind::kLayerInfo;
  return opening == R"([{"count":0}])" ? Kind::kLayerTimes : Kind::kOther;
}

}  // namespace

bool Recognises(Input& input) { return KindOf(Head(input)) != Kind::kOther; }

Result<std::vector<Profile>> Read(Input& input) {
  const Kind kind = KindOf(Head(input));
  if (kind == Kind::kRunTimes) {
    return BadInput(
        "it is from `trtexec --exportTimes`, and has no layer times; use --exportProfile");
  }
  OPMETER_ASSIGN(const std::string_view text, Whole(input));
  std::vector<Profile> profiles(1);
  if (kind == Kind::kLog) {
    OPMETER_ASSIGN(profiles, ReadLog(text));
  } else {
    OPMETER_ASSIGN(profiles[0],
                   kind == Kind::kLayerInfo ? ReadLayerInfo(text) : ReadLayerTimes(text));
  }
  for (Profile& profile : profiles) profile.source.format = "tensorrt";
  return profiles;
}

}  // namespace opmeter::tensorrt
