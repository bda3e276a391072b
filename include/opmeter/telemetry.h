/* Facts about sessions, for providers that the app chooses. opmeter sends them nowhere itself. */
#ifndef OPMETER_TELEMETRY_H_
#define OPMETER_TELEMETRY_H_

#include "opmeter/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What a provider is given lasts for the call. A text that is not known is empty. Later releases
   may add fields at the end of the structs that are not given in arrays. */

typedef struct opmeter_process_info {
  const char* id; /* Unlike the pid, it is never used again. */
  int64_t pid;
  const char* program;
  const char* host;
  const char* system;
  const char* architecture;
  const char* processor;
  int usable_cores;
  double core_quota; /* The container's, or 0 if it has none. */
  const char* opmeter_version;
} opmeter_process_info;

typedef struct opmeter_pair {
  const char* key;
  const char* value;
} opmeter_pair;

typedef struct opmeter_opset {
  const char* domain;
  int64_t version;
} opmeter_opset;

typedef struct opmeter_model_info {
  const char* runtime; /* "onnxruntime", "tflite", or the app's own word. */
  const char* runtime_version;
  const char* loaded_from; /* "file", "memory" or "". */
  const char* path;
  const char* hash;
  int64_t ir_version; /* 0 if it is not known. */
  const char* producer_name;
  const char* producer_version;
  const char* domain;
  const char* graph_name;
  const opmeter_opset* opsets;
  size_t opset_count;
  const opmeter_pair* metadata;
  size_t metadata_count;
  const char* const* providers; /* The execution providers. */
  size_t provider_count;
  int uses_fp16; /* In an input, an output or a weight: 1, 0, or -1 if it is not known. */
  const opmeter_pair* settings; /* Such as "threads". */
  size_t setting_count;
  const char* limitation; /* Why operators are not sampled throughout, if they are not. */
} opmeter_model_info;

typedef struct opmeter_device {
  const char* provider;
  const char* type; /* "CPU", "GPU" or "NPU". */
  const char* name;
  const char* vendor;
  uint32_t vendor_id;
  uint32_t device_id;
} opmeter_device;

typedef struct opmeter_evaluation {
  uint64_t nanoseconds;
  uint64_t number; /* In its session, from 0. */
  int sampled;     /* It was made slower to see its operators, so leave it out of percentiles. */
  const opmeter_error* error; /* Null if it worked. */
} opmeter_evaluation;

/* Set `size` to the struct's. A null function does nothing. They are called on the thread where the
   event happens, so on several at once, and must not throw. */
typedef struct opmeter_provider {
  size_t size;
  void* self;
  void (*process)(void* self, const opmeter_process_info* process);
  void (*language)(void* self, const char* front_end);
  void (*session_starting)(void* self, uint32_t session_id);
  /* `load_ns` is 0 if the hook first heard of the session at its first run. */
  void (*session_created)(void* self, uint32_t session_id, const opmeter_model_info* model,
                          uint64_t load_ns);
  void (*device)(void* self, uint32_t session_id, const opmeter_device* device);
  void (*evaluation_start)(void* self, uint32_t session_id);
  void (*evaluation_stop)(void* self, uint32_t session_id, const opmeter_evaluation* evaluation);
  /* Since the last such call. */
  void (*runs)(void* self, uint32_t session_id, uint64_t count, uint64_t nanoseconds);
  void (*session_closed)(void* self, uint32_t session_id);
  void (*error)(void* self, uint32_t session_id, const opmeter_error* error);
} opmeter_provider;

/* Up to eight at once. The provider is told of the process and the front ends straight away, and
   must last until it is removed. */
OPMETER_API opmeter_status opmeter_telemetry_add(const opmeter_provider* provider);
/* It returns when no other thread is inside the provider. */
OPMETER_API void opmeter_telemetry_remove(const opmeter_provider* provider);
/* Switches one provider, or with null all of them, off and on. */
OPMETER_API void opmeter_telemetry_enable(const opmeter_provider* provider, int on);
/* A session reports its runs after the first that ends this long after its last report, and when
   it closes. A minute by default. */
OPMETER_API void opmeter_telemetry_set_period(uint64_t nanoseconds);
/* A runtime's error message may quote an input, so by default telemetry and the recording get only
   its node, its place and wording that is known to be fixed. This keeps whole messages, as
   OPMETER_ERROR_MESSAGES=1 in the environment does. */
OPMETER_API void opmeter_telemetry_keep_messages(int on);
/* Names a language front end that is in use. Each name is reported once. */
OPMETER_API void opmeter_telemetry_language(const char* front_end);

/* Makes and adds a provider that appends JSON Lines to a file, with two lines for each run if
   `evaluations` is not 0. */
OPMETER_API opmeter_status opmeter_json_lines_open(const char* path, int evaluations,
                                                   const opmeter_provider** provider);
/* Removes and frees it. It is an error if a line could not be written. */
OPMETER_API opmeter_status opmeter_json_lines_close(const opmeter_provider* provider);

#ifdef __cplusplus
}
#endif

#endif
