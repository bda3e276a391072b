#pragma once

#define PROP_VALUE_MAX 92

// NOLINTNEXTLINE(readability-identifier-naming): it is the system's.
extern "C" int __system_property_get(const char* name, char* value);
