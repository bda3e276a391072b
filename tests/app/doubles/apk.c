/* Preloaded, this makes a folder named "base.apk!" act as the inside of an Android package. The
   loader, which makes its own system calls, opens libraries there, and all else finds nothing. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#define HIDE(Result, name, failure, Second)                                           \
  Result name(const char* path, Second second) {                                      \
    if (strstr(path, ".apk!") == NULL)                                                \
      return ((Result(*)(const char*, Second))dlsym(RTLD_NEXT, #name))(path, second); \
    errno = ENOENT;                                                                   \
    return failure;                                                                   \
  }

// NOLINTBEGIN(readability-identifier-naming): these are the C library's names.
HIDE(int, access, -1, int)
HIDE(int, stat, -1, void*)
HIDE(int, lstat, -1, void*)
HIDE(char*, realpath, NULL, char*)
// NOLINTEND(readability-identifier-naming)
