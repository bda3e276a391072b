#pragma once

#include "calls.h"

using os_log_t = const char*;

// NOLINTNEXTLINE(readability-identifier-naming): it is the system's.
inline os_log_t os_log_create(const char* subsystem, const char* category) {
  doubles::TheSystem().calls.push_back(std::string("log ") + subsystem + " " + category);
  return subsystem;
}

#if !defined(__APPLE__)
#define __builtin_available(...) doubles::TheSystem().is_new_enough
#endif
