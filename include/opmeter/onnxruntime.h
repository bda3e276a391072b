/* Hooks for ONNX Runtime 1.16 and later. `runtime` is what OrtGetApiBase() returns. */
#ifndef OPMETER_ONNXRUNTIME_H_
#define OPMETER_ONNXRUNTIME_H_

#include "opmeter/session.h"

#ifdef __cplusplus
extern "C" {
#endif

struct OrtApiBase;
struct OrtEnv;
struct OrtRunOptions;
struct OrtSession;
struct OrtSessionOptions;
struct OrtStatus;
struct OrtValue;

/* The always-on mode. Call it before the session is created with these options. */
OPMETER_API opmeter_status opmeter_ort_prepare(const struct OrtApiBase* runtime, struct OrtEnv* env,
                                               struct OrtSessionOptions* session_options,
                                               const opmeter_session_options* options,
                                               opmeter_session** hook);
/* Optional, with what CreateSession gave: it times the load, or reports its failure. */
OPMETER_API void opmeter_ort_created(opmeter_session* hook, struct OrtSession* session,
                                     const struct OrtStatus* failure);

/* In place of OrtApi::Run, whose result it gives. `hook` is not null. */
OPMETER_API struct OrtStatus* opmeter_ort_run(opmeter_session* hook, struct OrtSession* session,
                                              const struct OrtRunOptions* run_options,
                                              const char* const* input_names,
                                              const struct OrtValue* const* inputs,
                                              size_t input_count, const char* const* output_names,
                                              size_t output_count, struct OrtValue** outputs);

/* Around any other way to run, such as RunWithBinding. Run with the options that this returns. The
   inputs are only for their shapes, and may be left out. */
OPMETER_API const struct OrtRunOptions* opmeter_ort_run_begin(
    opmeter_session* hook, struct OrtSession* session, const struct OrtRunOptions* run_options,
    const struct OrtValue* const* inputs, size_t input_count, opmeter_run* run);
OPMETER_API void opmeter_ort_run_end(opmeter_run* run, const struct OrtStatus* failure);

/* The runtime's own profiler, for every run until it is ended. Its file's path starts with the
   prefix. */
OPMETER_API opmeter_status opmeter_ort_profiling_start(const struct OrtApiBase* runtime,
                                                       struct OrtSessionOptions* session_options,
                                                       const char* prefix);
/* Writes that file, and gives its path, which the caller frees with opmeter_text_free. */
OPMETER_API opmeter_status opmeter_ort_profiling_end(const struct OrtApiBase* runtime,
                                                     struct OrtSession* session, char** path);

#ifdef __cplusplus
}
#endif

#endif
