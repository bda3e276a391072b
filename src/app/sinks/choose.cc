#include <cstdlib>

#include "app/sinks/sinks.h"
#include "base/text_buffer.h"
#include "runtimes/in_app.h"

namespace opmeter::sinks {

recorder::Sinks Choose() {
  std::string_view asked = OrEmpty(std::getenv("OPMETER_TRACE"));
  for (const InApp* runtime : kInApps) {
    if (runtime->trace_switch == nullptr) continue;
    if (asked.empty()) asked = OrEmpty(std::getenv(runtime->trace_switch));
#if defined(__ANDROID__)
    if (asked.empty() && IsPropertySet(runtime->trace_switch)) asked = "1";
#endif
  }
#if defined(OPMETER_TRACE_BY_DEFAULT)
  if (asked.empty()) asked = "1";
#endif
  if (asked.empty() || asked == "0") return {};
#if defined(__ANDROID__)
  return {OpenAtrace()};
#elif defined(__APPLE__)
  return {OpenSignposts()};
#elif defined(_WIN32)
  return {};
#else
  const Sink* const ftrace = asked == "usdt" ? nullptr : OpenFtrace();
  const Sink* const usdt = asked == "ftrace" ? nullptr : OpenUsdt();
  return ftrace == nullptr ? recorder::Sinks{usdt} : recorder::Sinks{ftrace, usdt};
#endif
}

}  // namespace opmeter::sinks
