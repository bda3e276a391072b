#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Half of an even number. For an odd one: -1, and the error's message. */
int opmeter_test_halve(int number, char* message, size_t size);

#ifdef __cplusplus
}
#endif
