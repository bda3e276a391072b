#pragma once

#include <cstring>
#include <exception>
#include <new>
#include <string>

#include "base/result.h"
#include "opmeter/status.h"

// Nothing throws across the C ABI.
namespace opmeter {

opmeter_status Guarded(auto work) {
  try {
    const Status status = work();
    if (status.ok()) return nullptr;
    return opmeter_status_make(static_cast<opmeter_code>(status.code()),
                               std::string(status.message()).c_str(), status.where().file_name(),
                               status.where().function_name(), status.where().line());
  } catch (const std::bad_alloc&) {
    return OPMETER_ERROR(OPMETER_TOO_LARGE, "out of memory");
  } catch (const std::exception& error) {
    return OPMETER_ERROR(OPMETER_FAILED, error.what());
  }
}

opmeter_status GiveText(char** text, auto make) {
  return Guarded([&]() -> Status {
    if (text == nullptr) return BadInput("the result is null");
    *text = nullptr;
    OPMETER_ASSIGN(const std::string made, make());
    *text = strdup(made.c_str());
    return *text == nullptr ? TooLarge("out of memory") : Status();
  });
}

}  // namespace opmeter
