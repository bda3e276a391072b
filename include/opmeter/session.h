/* One loaded model, and its runs. The runtime hooks make these; for any other runtime, call the
   functions here. All but opmeter_session_close are thread-safe, and all take a null session. */
#ifndef OPMETER_SESSION_H_
#define OPMETER_SESSION_H_

#include "opmeter/status.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct opmeter_session opmeter_session;

/* Start from opmeter_session_defaults(). Nothing here need outlast the call that takes it. */
typedef struct opmeter_session_options {
  size_t size;
  /* The model, for its hash and the facts that runtimes do not give. With bytes, the path is only
     its name. */
  const char* model_path;
  const void* model_bytes;
  size_t model_size;
  /* The share of the time in runs that sampling operators may add. 0 only times the runs. */
  double budget;
  /* What the app has set, as no runtime tells. 0 is the runtime's default. */
  int threads;
  /* ONNX Runtime: no other thread uses the run options that a run is given, so the hook may switch
     profiling on and off in them. Otherwise only runs with none are sampled. */
  int exclusive_run_options;
  /* ONNX Runtime: libopmeter_ort_plugin.so, or on Windows opmeter_ort_plugin.dll, if it is not
     beside this library or the program. */
  const char* plugin_path;
} opmeter_session_options;

static inline opmeter_session_options opmeter_session_defaults(const char* model_path) {
  /* NOLINTNEXTLINE(modernize-use-nullptr): this is C. */
  opmeter_session_options options = {sizeof options, model_path, NULL, 0, 0.01, 0, 0, NULL};
  return options;
}

/* Before the model is loaded. */
OPMETER_API opmeter_status opmeter_session_open(const char* runtime,
                                                const opmeter_session_options* options,
                                                opmeter_session** session);
/* After it, with the error if it failed, which stays the caller's; the load may then be tried
   again. Without this call the first run
   stands for it, and the load is not timed. */
OPMETER_API void opmeter_session_created(opmeter_session* session, opmeter_status failure);
/* After its last run, and before or after the runtime's own session is released. */
OPMETER_API void opmeter_session_close(opmeter_session* session);
/* From 1. */
OPMETER_API uint32_t opmeter_session_id(const opmeter_session* session);

/* The caller's memory for one run. */
typedef struct opmeter_run {
  uint64_t state[32];
} opmeter_run;

/* `shape` is of the inputs, as in "1x3x48x192, 1", or null. Operator events that this thread
   records until the end count as the model's. */
OPMETER_API void opmeter_run_begin(opmeter_session* session, const char* shape, opmeter_run* run);
/* On any thread. A failure stays the caller's. Ending a run again does nothing. */
OPMETER_API void opmeter_run_end(opmeter_run* run, opmeter_status failure);

#ifdef __cplusplus
}
#endif

#endif
