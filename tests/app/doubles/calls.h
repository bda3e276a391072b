// What the doubles of Apple's and Android's tracing calls have been asked.
#pragma once

#include <string>
#include <vector>

namespace doubles {

struct System {
  bool is_new_enough = true;
  bool is_tracing = false;
  std::string trace_property;
  std::vector<std::string> calls;
};

[[gnu::visibility("default")]] System& TheSystem();

}  // namespace doubles
