/* Errors, for opmeter's functions and for the app's own. In every header, text and paths are UTF-8,
   on Windows too. */
#ifndef OPMETER_STATUS_H_
#define OPMETER_STATUS_H_

#include <stddef.h>
#include <stdint.h>

/* On Windows, define OPMETER_STATIC to link the static library. Its CMake target does. */
#if !defined(_WIN32)
#define OPMETER_VISIBLE __attribute__((visibility("default")))
#elif defined(OPMETER_STATIC)
#define OPMETER_VISIBLE
#elif defined(OPMETER_BUILDING_DLL)
#define OPMETER_VISIBLE __declspec(dllexport)
#else
#define OPMETER_VISIBLE __declspec(dllimport)
#endif

#if defined(__GNUC__) && !defined(__clang__) && !defined(_WIN32)
#define OPMETER_API OPMETER_VISIBLE __attribute__((noplt))
#else
#define OPMETER_API OPMETER_VISIBLE
#endif

#if defined(_MSC_VER)
#define OPMETER_NORETURN __declspec(noreturn)
#else
#define OPMETER_NORETURN __attribute__((noreturn))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTNEXTLINE(performance-enum-size): this is C. */
typedef enum opmeter_code {
  OPMETER_BAD_INPUT = 1,
  OPMETER_NOT_FOUND = 2,
  OPMETER_TOO_LARGE = 3,
  OPMETER_UNSUPPORTED = 4,
  OPMETER_FAILED = 5,
  OPMETER_INTERNAL = 8,
  OPMETER_RUNTIME = 16 /* The runtime refused or failed; `runtime_code` is its own. */
} opmeter_code;

/* Only opmeter makes these, and may add fields at the end. No text is null. */
typedef struct opmeter_error {
  opmeter_code code;
  int runtime_code;
  const char* type; /* The name of the runtime's code, or else of `code`. */
  const char* message;
  const char* file;
  const char* function;
  unsigned line;
} opmeter_error;

/* Null is success. Whoever is given an error frees it or passes it on. */
typedef const opmeter_error* opmeter_status;

/* It copies the texts, and never gives null. */
OPMETER_API opmeter_status opmeter_status_make(opmeter_code code, const char* message,
                                               const char* file, const char* function,
                                               unsigned line);
OPMETER_API void opmeter_status_free(opmeter_status status);
/* For text that opmeter has allocated. On Windows the app's own free() may use another heap. */
OPMETER_API void opmeter_text_free(char* text);

/* Gives an error to telemetry unless it has been given already, and returns it. The id is 0
   outside a session. */
OPMETER_API opmeter_status opmeter_status_report(uint32_t session_id, opmeter_status status);

/* Writes the message and a stack trace to the platform's log, and aborts. */
OPMETER_API OPMETER_NORETURN void opmeter_panic(const char* message, const char* file,
                                                unsigned line);

#ifdef __cplusplus
}
#endif

#define OPMETER_ERROR(code, message) \
  opmeter_status_make((code), (message), __FILE__, __func__, __LINE__)

/* Each returns an error from the enclosing function. The _IN forms also report it. */
#define OPMETER_RETURN_IF_ERROR(expression)                \
  do {                                                     \
    const opmeter_error* opmeter_failure_ = (expression);  \
    if (opmeter_failure_ != NULL) return opmeter_failure_; \
  } while (0)
#define OPMETER_RETURN_IF_ERROR_IN(session_id, expression) \
  OPMETER_RETURN_IF_ERROR(opmeter_status_report((session_id), (expression)))
#define OPMETER_RETURN_IF(condition, code, message) \
  OPMETER_RETURN_IF_ERROR((condition) ? OPMETER_ERROR(code, message) : NULL)
#define OPMETER_RETURN_IF_IN(session_id, condition, code, message) \
  OPMETER_RETURN_IF_ERROR_IN(session_id, (condition) ? OPMETER_ERROR(code, message) : NULL)

/* For what only a fault in the program can make false. It is checked in every build. */
#define OPMETER_ASSERT(condition) \
  ((condition) ? (void)0 : opmeter_panic("broken invariant: " #condition, __FILE__, __LINE__))

#endif
