#include "formats/tensorflow/reader.h"

#include <fmt/format.h>

#include "formats/content.h"
#include "formats/tensorflow/models.h"
#include "formats/tensorflow/run_metadata.h"
#include "formats/tensorflow/summary_log.h"
#include "formats/tensorflow/summary_text.h"
#include "formats/tensorflow/timeline.h"

namespace opmeter::tensorflow {
namespace {

// Other formats are streamed, so a file is not read whole only to find that it is no log.
constexpr std::size_t kLogSearchSize = std::size_t{16} << 20;

bool IsSummaryLog(Input& input) {
  if (StartsAsJson(Head(input))) return false;
  const Result<std::string_view> start = input.Peek(kLogSearchSize);
  return start.ok() && HasNodeTable(start->substr(0, kLogSearchSize));
}

Result<std::vector<Profile>> Alone(Result<Profile> profile) {
  std::vector<Profile> profiles(1);
  OPMETER_ASSIGN(profiles[0], std::move(profile));
  return profiles;
}

}  // namespace

bool Recognises(Input& input) {
  const std::string_view head = Head(input);
  return IsBinaryStep(head) || IsTimeline(head) || IsTextStep(head) || !ModelKind(head).empty() ||
         IsSummaryLog(input);
}

Result<std::vector<Profile>> Read(Input& input) {
  if (const std::string_view kind = ModelKind(Head(input)); !kind.empty()) {
    return BadInput(
        fmt::format("it is a TensorFlow {}, a model and not a profile; use `opmeter run`", kind));
  }
  if (IsTimeline(Head(input))) return Alone(ReadTimeline(input));
  OPMETER_ASSIGN(const std::string_view content, Whole(input));
  if (IsBinaryStep(content)) return Alone(ReadBinaryStep(content));
  if (IsTextStep(Head(input))) return ReadTextSteps(content);
  return Alone(ProfileOfSummaries(ParseSummaries(content)));
}

}  // namespace opmeter::tensorflow
