/* Hooks for the interpreter of classic TensorFlow Lite. */
#ifndef OPMETER_TFLITE_H_
#define OPMETER_TFLITE_H_

#include "opmeter/session.h"

#ifdef __cplusplus
extern "C" {
#endif

struct TfLiteTelemetryProfilerStruct;

/* Fills in the profiler, for TfLiteInterpreterOptionsSetTelemetryProfiler. It and the hook must
   outlast the interpreter. `profiler_size` is its size: seven pointers, where TFLite's headers do
   not define the struct, since TFLite may change that struct. Call opmeter_session_created when the
   interpreter is made, to time the load. */
OPMETER_API opmeter_status opmeter_tflite_prepare(struct TfLiteTelemetryProfilerStruct* profiler,
                                                  size_t profiler_size,
                                                  const opmeter_session_options* options,
                                                  opmeter_session** hook);

/* Follows TfLiteInterpreterInvoke, with its TfLiteStatus; opmeter_run_begin comes before. */
OPMETER_API void opmeter_tflite_run_end(opmeter_run* run, int status);

#ifdef __cplusplus
}
#endif

#endif
