#include "runtimes/driver.h"

#include <algorithm>
#include <array>

#include "base/panic.h"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define OPMETER_RUNTIME(id)    \
  namespace opmeter::id {      \
  extern const Driver kDriver; \
  }
#include "runtimes/table.def"
#undef OPMETER_RUNTIME

namespace opmeter {

std::span<const Driver* const> Drivers() {
  static constexpr std::array kDrivers = {
#define OPMETER_RUNTIME(id) &id::kDriver,
#include "runtimes/table.def"
#undef OPMETER_RUNTIME
  };
  return kDrivers;
}
// NOLINTEND(bugprone-macro-parentheses)

const Driver& DriverOf(std::string_view runtime) {
  const auto driver =
      std::ranges::find(Drivers(), runtime, [](const Driver* one) { return one->info.name; });
  OPMETER_INVARIANT(driver != Drivers().end());
  return **driver;
}

}  // namespace opmeter
