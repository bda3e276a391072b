// libFuzzer's entry for one format, which OPMETER_FUZZ_FORMAT names, or for NumPy's files or
// models.
#include <algorithm>
#include <cstdlib>
#include <string>

#include "analysis/summary.h"
#include "core/profile/validate.h"
#include "formats/formats.h"
#include "formats/numpy/numpy.h"
#include "report/json.h"
#include "report/terminal.h"
#include "runtimes/litert/desk/reader.h"
#include "runtimes/tensorflow/desk/reader.h"

namespace opmeter {
namespace {

void Show(const Profile& profile) {
  if (profile.part == Part::kCompanion || !Validate(profile).ok()) return;
  const Result<Summary> summary = Summarise(profile, {0,
                                                      {{Grouping::kOperator, 5},
                                                       {Grouping::kScope, 5},
                                                       {Grouping::kShape, 5},
                                                       {Grouping::kRoofline, 5}}});
  if (summary.ok()) OPMETER_INVARIANT(!RenderText({&*summary, 1}, {}).empty());
  if (summary.ok() && profile.recorded) OPMETER_INVARIANT(!RenderJson({&*summary, 1}).empty());
}

void Fuzz(std::string_view name, const std::string& bytes) {
  if (name == "numpy") {
    const Result<Tensor> tensor = numpy::ReadNpy(bytes);
    OPMETER_INVARIANT(!tensor.ok() || tensor->bytes.size() <= bytes.size());
    return;
  }
  if (name.ends_with("_models")) {
    const auto read = name == "tflite_models" ? tflite::ReadModel : tensorflow::ReadModel;
    OPMETER_INVARIANT(read(bytes).status().code() != Code::kInternal);
    return;
  }
  const auto format = std::ranges::find(Formats(), name, &Format::name);
  OPMETER_INVARIANT(format != Formats().end());
  Result<Input> input = Input::FromBytes(bytes);
  if (!input.ok() || !input->Peek(bytes.size()).ok() || !format->recognises(*input)) return;
  const Result<std::vector<Profile>> profiles = ReadAs(*format, *input);
  OPMETER_INVARIANT(profiles.status().code() != Code::kInternal);
  if (profiles.ok()) std::ranges::for_each(*profiles, Show);
}

}  // namespace
}  // namespace opmeter

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const char* const kFormat = std::getenv("OPMETER_FUZZ_FORMAT");
  OPMETER_INVARIANT(kFormat != nullptr);
  opmeter::Fuzz(kFormat, std::string(data, size));
  return 0;
}
