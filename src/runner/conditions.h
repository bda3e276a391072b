#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>

#include "profile/profile.h"

namespace opmeter {

// What the system's counters say that a process has been given, from this object's making on.
class ConditionsWatch {
 public:
  // The root is another only in tests.
  explicit ConditionsWatch(pid_t process, std::filesystem::path root = "/");

  Conditions SoFar(int threads) const;

 private:
  Conditions Read() const;

  pid_t process_;
  std::filesystem::path root_;
  Conditions start_;
};

}  // namespace opmeter
