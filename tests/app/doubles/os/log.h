#pragma once

#if defined(__APPLE__)
#include_next <os/log.h>
#else
#include "calls.h"

using os_log_t = const char*;

inline os_log_t os_log_create(const char* subsystem,
                              const char* category) {  // NOLINT(readability-identifier-naming)
  doubles::TheSystem().calls.push_back(std::string("log ") + subsystem + " " + category);
  return subsystem;
}

#define __builtin_available(...) doubles::TheSystem().is_new_enough
#endif
