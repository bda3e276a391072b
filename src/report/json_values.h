#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "core/profile/profile.h"

// The parts that every command's JSON shares.
namespace opmeter {

using Json = nlohmann::ordered_json;

inline constexpr int kSchema = 1;

std::string Dump(const Json& json);

inline Json OrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }
inline Json OrNull(const std::optional<Nanos>& time) { return time ? Json(time->count()) : Json(); }
template <typename Number>
Json OrNull(const std::optional<Number>& number) {
  return number ? Json(*number) : Json();
}

Json ListOf(auto&& rows, auto convert) {
  Json list = Json::array();
  for (const auto& row : rows) list.push_back(convert(row));
  return list;
}

// Adds a result to a list. A decoder's phases make one object: the first phase's, which lists them
// all under "generation". `figures` are a phase's own keys.
void AddResult(Json& all, Json result, const Source& source, const Json& figures);

const char* LinkName(Link link);

struct Summary;

Json ToJson(const Summary& summary);
Json ToJson(const LatencyFigures& latency);
Json ToJson(const ProcessorState& processor);
Json ToJson(const Source& source);
Json ToJson(const std::vector<Warning>& warnings);

}  // namespace opmeter
