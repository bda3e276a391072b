// libFuzzer's entry for one format, which OPMETER_FUZZ_FORMAT names, or for NumPy's files, models
// or the agent's protocol.
#include <algorithm>
#include <cstdlib>
#include <sstream>
#include <string>

#include "agent/protocol/encoding.h"
#include "analysis/summary.h"
#include "core/profile/validate.h"
#include "core/tensor/difference.h"
#include "formats/formats.h"
#include "formats/numpy/numpy.h"
#include "measure/target/replies.h"
#include "report/json.h"
#include "report/terminal.h"
#include "runtimes/driver.h"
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

// The desk computes with whatever passes its checks.
void FuzzProtocol(const std::string& bytes) {
  std::stringbuf for_agent(bytes);
  agent::Decode<agent::Requests>(for_agent);
  std::stringbuf for_desk(bytes);
  const std::optional<agent::Reply> reply = agent::Decode<agent::Reply>(for_desk);
  if (!reply) return;
  if (IsSound(*reply, agent::AskWorker{{}, agent::TakeProfiles{}}) &&
      std::holds_alternative<agent::Profiles>(*reply)) {
    for (const Driver* driver : Drivers()) {
      if (driver->profile_of_events == nullptr) continue;
      const Result<Profile> profile =
          driver->profile_of_events(std::get<agent::Profiles>(*reply).runs);
      if (profile.ok()) Show(*profile);
    }
  }
  if (IsSound(*reply, agent::AskWorker{{}, agent::GiveOutputs{}}) &&
      std::holds_alternative<agent::Outputs>(*reply)) {
    std::vector<Tensor> tensors = std::get<agent::Outputs>(*reply).tensors;
    std::erase_if(tensors, [](const Tensor& one) { return one.type == ElementType::kUnknown; });
    OutputDifferences().Add(tensors, tensors);
  }
}

void Fuzz(std::string_view name, const std::string& bytes) {
  if (name == "protocol") return FuzzProtocol(bytes);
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
