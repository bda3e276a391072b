#include "report/export/text.h"

#include <fmt/compile.h>

#include <nlohmann/json.hpp>

namespace opmeter::exports {
namespace {

std::string OnOneLine(const nlohmann::json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

std::string JsonString(std::string_view text) { return OnOneLine(text); }

std::string JsonStrings(const std::vector<std::string>& texts) { return OnOneLine(texts); }

std::string Microseconds(Nanos time) {
  return fmt::format(FMT_COMPILE("{}.{:03}"), time.count() / 1000, time.count() % 1000);
}

}  // namespace opmeter::exports
