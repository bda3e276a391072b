#include "app/telemetry/phases.h"

#include <algorithm>

#include "base/text_buffer.h"

namespace opmeter::telemetry {
namespace {

// Empty if there are fewer.
std::string_view PartOf(std::string_view text, char separator, std::size_t place) {
  for (; place > 0 && !text.empty(); --place)
    text = After(text, std::min(text.find(separator), text.size()) + 1);
  return FirstOf(text, text.find(separator));
}

}  // namespace

DecoderPlaces FindDecoderPlaces(std::span<const char* const> names) {
  DecoderPlaces places;
  for (auto i = static_cast<std::uint16_t>(std::min<std::size_t>(names.size(), places.kNone));
       i-- > 0;) {
    const std::string_view name = OrEmpty(names[i]);
    if (name == "input_ids" || name == "decoder_input_ids" || name == "inputs_embeds")
      places.tokens = i;
    if (name == "encoder_hidden_states") places.encoder_states = i;
    if (!name.starts_with("past") || name.find("length") != name.npos) continue;
    const bool is_cross = name.find("encoder") != name.npos || name.find("cross") != name.npos;
    (is_cross ? places.encoder_past : places.past) = i;
  }
  return places;
}

void SetPhase(DecoderPlaces places, std::string_view shape, wire::ShapeClasses& classes) {
  const auto size = [&](std::uint16_t input, std::size_t axis) {
    return wire::ClassesOf(PartOf(PartOf(shape, ',', input), 'x', axis)).elements;
  };
  const std::string_view past = PartOf(shape, ',', places.past);
  if (past.empty()) return;
  const wire::Word length = size(places.tokens, 1);
  const bool encodes = places.encoder_states != places.kNone &&
                       places.encoder_past != places.kNone &&
                       size(places.encoder_states, 1) != size(places.encoder_past, 2);
  const bool is_prefill = length > 1 || encodes || wire::ClassesOf(past).elements == 0;
  classes.SetPhase(is_prefill ? wire::RunPhase::kPrefill : wire::RunPhase::kDecode);
  classes.tokens = static_cast<std::uint32_t>(size(places.tokens, 0) * length);
}

}  // namespace opmeter::telemetry
