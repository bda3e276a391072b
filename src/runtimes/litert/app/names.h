#pragma once

#include <cstdint>
#include <string_view>

#include "app/hooks/fixed_text.h"
#include "app/recorder/events.h"
#include "opmeter/recorder.h"

// Operators of LiteRT and of classic TFLite, under the names that `opmeter run` gives them.
namespace opmeter::hooks::tflite {

struct Place {
  std::int64_t node;
  std::int64_t subgraph;
};

inline unsigned FlagsIn(const recorder::RunContext& run) {
  return wire::kOfModel | wire::kNested | wire::kShared | (run.cold ? wire::kCold : 0);
}

inline recorder::Event NodeEvent(recorder::Recording& recording, const recorder::RunContext& run,
                                 std::string_view tag, Place place) {
  FixedText name;
  name.Append(tag).Append(":").Append(place.subgraph).Append("/").Append(place.node);
  // A delegate's own node says what it is in its type.
  const bool is_delegate = tag.find("Delegate") != std::string_view::npos;
  return {RowOf(recording, run.model,
                {name.view(), tag, is_delegate ? tag : "CPU", OPMETER_EVENT_OPERATOR, 0}),
          FlagsIn(run), static_cast<wire::Word>(place.node),
          static_cast<wire::Word>(place.subgraph), run.group};
}

// A delegate numbers its operators from 0 in each partition of a subgraph.
inline recorder::Event DelegatedEvent(recorder::Recording& recording,
                                      const recorder::RunContext& run, std::string_view tag,
                                      Place place, std::uint32_t partition) {
  FixedText name;
  name.Append(tag).Append(":").Append(place.node);
  // Only XNNPACK's types hold a layout, as in "Softmax (NC, F32)".
  const std::string_view backend =
      tag.find(" (N") != std::string_view::npos ? "XNNPACK" : "delegate";
  const wire::Word key = static_cast<wire::Word>(place.subgraph) << 16 | partition;
  return {RowOf(recording, run.model,
                {name.view(), tag, backend, OPMETER_EVENT_DELEGATE_PROFILED_OPERATOR, key}),
          FlagsIn(run), static_cast<wire::Word>(place.node),
          static_cast<wire::Word>(place.subgraph), run.group};
}

}  // namespace opmeter::hooks::tflite
