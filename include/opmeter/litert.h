/* Hooks for the compiled models of LiteRT 2.2 and later. */
#ifndef OPMETER_LITERT_H_
#define OPMETER_LITERT_H_

#include "opmeter/session.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The app gives the functions that the hook calls, so that it may link LiteRT in any way:
   `const opmeter_litert_function api[] = OPMETER_LITERT_API;` */
#define OPMETER_LITERT_FUNCTIONS(X)       \
  X(LiteRtCreateOpaqueOptions)            \
  X(LiteRtAddOpaqueOptions)               \
  X(LiteRtGetOptionsHardwareAccelerators) \
  X(LiteRtRunCompiledModel)               \
  X(LiteRtGetTensorBufferTensorType)      \
  X(LiteRtCompiledModelGetProfiler)       \
  X(LiteRtStartProfiler)                  \
  X(LiteRtStopProfiler)                   \
  X(LiteRtGetNumProfilerEvents)           \
  X(LiteRtGetProfilerEvents)

typedef struct opmeter_litert_function {
  const char* name; /* Null ends the list. */
  void (*address)(void);
} opmeter_litert_function;

#define OPMETER_LITERT_ENTRY_(function) {#function, (void (*)(void))(function)},
#define OPMETER_LITERT_API                                         \
  {                                                                \
    OPMETER_LITERT_FUNCTIONS(OPMETER_LITERT_ENTRY_) { NULL, NULL } \
  }

/* The always-on mode. Call it when the LiteRtOptions have their accelerators, and before the model
   is compiled with them. */
OPMETER_API opmeter_status opmeter_litert_prepare(const opmeter_litert_function* api,
                                                  void* litert_options,
                                                  const opmeter_session_options* options,
                                                  opmeter_session** hook);
/* Optional, with what LiteRtCreateCompiledModel returned: it times the load, or reports its
   failure. */
OPMETER_API void opmeter_litert_created(opmeter_session* hook, int status);

/* In place of LiteRtRunCompiledModel, whose result it gives. `inputs` and `outputs` are arrays of
   LiteRtTensorBuffer. `hook` is not null. */
OPMETER_API int opmeter_litert_run(opmeter_session* hook, void* compiled_model, size_t signature,
                                   size_t input_count, void* inputs, size_t output_count,
                                   void* outputs);

#ifdef __cplusplus
}
#endif

#endif
