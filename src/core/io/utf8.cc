#include "core/io/utf8.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace opmeter {

std::string ValidUtf8(std::string_view text) {
  using Json = nlohmann::json;
  if (std::ranges::all_of(text, [](unsigned char one) { return one < 0x80; }))
    return std::string(text);
  return Json::parse(
      Json(text).dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace));
}

}  // namespace opmeter
