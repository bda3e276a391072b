/* What libopmeter exports for opmeter's own front ends, which ship with it. It is not public, is
   not installed, and may change in any release. */
#ifndef OPMETER_FRONT_ENDS_H_
#define OPMETER_FRONT_ENDS_H_

#include <stdbool.h>

#include "opmeter/opmeter.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Before the session is created. The keys are "runtime_version", "provider" and "limitation". */
OPMETER_API void opmeter_front_describe(opmeter_session* session, const char* key,
                                        const char* value);
/* Before the first run, and in the order of its shape. By these names a decoder is known. */
OPMETER_API void opmeter_front_name_inputs(opmeter_session* session, const char* const* names,
                                           size_t count);
/* An error of the runtime's, with the binding's function that it came out of. */
OPMETER_API opmeter_status opmeter_front_error(const char* type, int runtime_code,
                                               const char* message, const char* function);

/* As opmeter_json_lines_open, with each line given to a function, and no newline. */
OPMETER_API opmeter_status opmeter_front_lines_open(void (*take)(void* context, const char* line,
                                                                 size_t size),
                                                    void* context, int evaluations,
                                                    const opmeter_provider** provider);

/* In libopmeter_analysis: a line of JSON for each session in a recording's bytes, with its rows of
   the Parquet tables. The caller frees the text with free(). */
OPMETER_API opmeter_status opmeter_front_rows(const char* bytes, size_t size, char** lines);

/* ONNX Runtime behind a binding that hides its sessions' handles.

   With a runtime, `sampling` is options that the binding keeps for sampled runs, and `text` is the
   value for the session's entry "opmeter.provider". The binding adds the plugin's provider itself.

   Without, `why_not` says why, and `text` is the prefix for the session's profiler. It is empty if
   runs are only to be timed, and lasts until the session is created. */
OPMETER_API opmeter_status opmeter_front_ort_open(const struct OrtApiBase* runtime,
                                                  struct OrtRunOptions* sampling,
                                                  const char* why_not,
                                                  const opmeter_session_options* options,
                                                  opmeter_session** hook, const char** text);

/* NOLINTNEXTLINE(performance-enum-size): this is C. */
typedef enum opmeter_front_run {
  OPMETER_FRONT_PLAIN,
  OPMETER_FRONT_WITH_OPTIONS, /* The app gave its own. */
  OPMETER_FRONT_ASYNCHRONOUS
} opmeter_front_run;

/* For a session of any runtime. 1 if the run is to be given the sampling options. */
OPMETER_API int opmeter_front_run_begin(opmeter_session* session, const char* shape,
                                        opmeter_front_run kind, opmeter_run* run);

/* What a binding has to do after a run. */
/* NOLINTNEXTLINE(performance-enum-size): this is C. */
enum {
  OPMETER_FRONT_COLLECT = 1,    /* End the session's profiling, and collect. */
  OPMETER_FRONT_KEEP_INPUTS = 2 /* Give the run's inputs, if it has them. */
};

typedef struct opmeter_front_tensor {
  const char* name;
  const char* type; /* As NumPy writes it, such as "<f4". */
  const int64_t* shape;
  size_t rank;
  const void* bytes;
  size_t size;
} opmeter_front_tensor;

/* It frees the failure, and gives those flags. */
OPMETER_API int opmeter_front_run_end(opmeter_run* run, opmeter_status failure);
OPMETER_API void opmeter_front_keep_inputs(opmeter_run* run, const opmeter_front_tensor* tensors,
                                           size_t count);
OPMETER_API void opmeter_front_ort_collect(opmeter_session* hook);

/* The runtime's API with every session hooked. `words_from` says how far a table may be read. */
OPMETER_API const struct OrtApiBase* opmeter_front_ort_interpose(
    const struct OrtApiBase* runtime, size_t (*words_from)(const void* address));

/* A call of an operator, or with a null name the end of a run. */
typedef struct opmeter_front_call {
  const char* name;
  const char* type;
  const char* backend;
  uint64_t index;
  uint64_t self_ns;
  uint64_t total_ns;
} opmeter_front_call;

/* Goes through a profile as the runtime wrote it. */
OPMETER_API void opmeter_front_ort_read(
    const char* path, void (*visit)(void* context, const opmeter_front_call* call), void* context);

/* llama.cpp behind a binding. These are the library's own functions, less "ggml_" or
 * "ggml_backend_". */
typedef struct opmeter_front_ggml {
  size_t (*tensor_overhead)(void);
  const char* (*op_desc)(const void* node);
  bool (*buffer_is_host)(void* buffer);
  const char* (*buffer_name)(void* buffer);
} opmeter_front_ggml;
OPMETER_API opmeter_status opmeter_front_llama_open(const opmeter_front_ggml* ggml,
                                                    const opmeter_session_options* options,
                                                    opmeter_session** hook);
/* For the context's cb_eval, with the session as its data. */
OPMETER_API bool opmeter_front_llama_node(const void* node, bool ask, opmeter_session* session);

/* In libopmeter_analysis: the metrics of `opmeter serve`, for a folder or one recording. Each read
   gives them as JSON, for free(), having gone on to `path` unless that is empty. */
typedef struct opmeter_front_metrics opmeter_front_metrics;
OPMETER_API opmeter_status opmeter_front_metrics_open(const char* path, size_t operator_names,
                                                      opmeter_front_metrics** result);
OPMETER_API opmeter_status opmeter_front_metrics_read(opmeter_front_metrics* monitor,
                                                      const char* path, char** json);
/* The label `model` for a file, for free(). */
OPMETER_API opmeter_status opmeter_front_metrics_name(const char* path, char** name);
OPMETER_API void opmeter_front_metrics_close(opmeter_front_metrics* monitor);

#ifdef __cplusplus
}
#endif

#endif
