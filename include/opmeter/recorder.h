/* The process's recorder. Every function is thread-safe. */
#ifndef OPMETER_RECORDER_H_
#define OPMETER_RECORDER_H_

#include "opmeter/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Starts recording into `bytes` of memory: from 1 MiB to 256 MiB, or 0 for 4 MiB. The
   recording grows only if its models need more, up to 64 MB or four times `bytes`.

   With a path, that memory is a file which outlives a crash. In a folder, the file gets a name of
   its own. Otherwise the path ends in .opr, and a recording that is there already becomes
   NAME.previous.opr. */
OPMETER_API opmeter_status opmeter_recording_start(const char* path, size_t bytes);
/* Marks the file as closed. Other threads may go on with their calls, which then do nothing. */
OPMETER_API void opmeter_recording_stop(void);
/* Null if there is no file. The text lasts as long as the process. */
OPMETER_API const char* opmeter_recording_path(void);
/* Writes a copy of the recording as it is now. */
OPMETER_API opmeter_status opmeter_recording_save(const char* path);

/* TFLite's event types. */
/* NOLINTNEXTLINE(performance-enum-size): this is C. */
enum {
  OPMETER_EVENT_DEFAULT = 1, /* One of the app's own stages. */
  OPMETER_EVENT_OPERATOR = 2,
  OPMETER_EVENT_DELEGATE_OPERATOR = 4,
  OPMETER_EVENT_DELEGATE_PROFILED_OPERATOR = 8,
  OPMETER_EVENT_RUNTIME_INSTRUMENTATION = 16,
  OPMETER_EVENT_TELEMETRY = 32,
  OPMETER_EVENT_TELEMETRY_SETTINGS = 64,
  OPMETER_EVENT_TELEMETRY_DELEGATE = 128,
  OPMETER_EVENT_TELEMETRY_DELEGATE_SETTINGS = 256,
  /* Add this to a type if the event ends on its own thread, before those that were open when it
     began. A tracer then draws it on that thread. */
  OPMETER_EVENT_NESTED = 1 << 15
};

/* `static opmeter_tag tag = {"decode", 0};` is looked up once. A new one for each call works too.
   The text is copied; to change it, set `cache` to 0. */
typedef struct opmeter_tag {
  const char* text;
  uint64_t cache;
} opmeter_tag;

typedef uint64_t opmeter_event;

/* These three serve the inline functions below. */
OPMETER_VISIBLE extern int opmeter_listening;
OPMETER_API opmeter_event opmeter_event_open(opmeter_tag* tag, uint16_t type, uint64_t metadata1,
                                             uint64_t metadata2);
OPMETER_API void opmeter_event_close(opmeter_event event);

/* 0 if nothing listens. */
static inline opmeter_event opmeter_event_begin(opmeter_tag* tag, uint16_t type, uint64_t metadata1,
                                                uint64_t metadata2) {
#if defined(_MSC_VER)
  if (*(const volatile int*)&opmeter_listening == 0) return 0;
#else
  if (__builtin_expect(__atomic_load_n(&opmeter_listening, __ATOMIC_RELAXED) == 0, 1)) return 0;
#endif
  return opmeter_event_open(tag, type, metadata1, metadata2);
}

/* In any order, and from any thread. It does nothing with 0, or an event that is not open. */
static inline void opmeter_event_end(opmeter_event event) {
  if (event != 0) opmeter_event_close(event);
}

/* An event that has just finished. */
OPMETER_API void opmeter_event_add(opmeter_tag* tag, uint16_t type, uint64_t nanoseconds,
                                   uint64_t metadata1, uint64_t metadata2);

#ifdef __cplusplus
}
#endif

#endif
