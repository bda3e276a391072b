#include <stdlib.h>

#include "convert.h"
#include "opmeter/front_ends.h"

#define NATIVE(result, name) JNIEXPORT result JNICALL Java_org_opmeter_Native_##name

static JavaVM* machine;

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM* given, __attribute__((unused)) void* reserved) {
  machine = given;
  opmeter_telemetry_language("Java");
  return JNI_VERSION_1_6;
}

NATIVE(void, start)(CALLER, jbyteArray path, jlong size) {
  char* const text = opmeter_jni_text(env, path);
  if (text != NULL || path == NULL)
    opmeter_jni_check(env, opmeter_recording_start(text, (size_t)size));
  free(text);
}

NATIVE(void, stop)(CALLER) { opmeter_recording_stop(); }

NATIVE(jbyteArray, path)(CALLER) { return opmeter_jni_bytes(env, opmeter_recording_path()); }

NATIVE(void, save)(CALLER, jbyteArray path) {
  char* const text = opmeter_jni_text(env, path);
  opmeter_jni_check(env, opmeter_recording_save(text));
  free(text);
}

NATIVE(jlong, begin)(CALLER, jbyteArray name, jlong metadata1, jlong metadata2) {
  char* const text = opmeter_jni_text(env, name);
  opmeter_tag tag = {text, 0};
  const opmeter_event event =
      opmeter_event_begin(&tag, OPMETER_EVENT_DEFAULT, (uint64_t)metadata1, (uint64_t)metadata2);
  free(text);
  return (jlong)event;
}

NATIVE(void, end)(CALLER, jlong event) { opmeter_event_end((opmeter_event)event); }

typedef struct Listening {
  jobject telemetry;
  jmethodID take;
  const opmeter_provider* provider;
} Listening;

/* A thread of the app's native code may have an event too. */
static void Give(void* context, const char* line, __attribute__((unused)) size_t size) {
  const Listening* const listening = context;
  JNIEnv* env = NULL;
  const int is_foreign = (*machine)->GetEnv(machine, (void**)&env, JNI_VERSION_1_6) != JNI_OK;
  /* NOLINTNEXTLINE(bugprone-multi-level-implicit-pointer-conversion): Android's type differs. */
  if (is_foreign && (*machine)->AttachCurrentThreadAsDaemon(machine, (void*)&env, NULL) != JNI_OK)
    return;
  jbyteArray bytes = opmeter_jni_bytes(env, line);
  if (bytes != NULL) {
    (*env)->CallVoidMethod(env, listening->telemetry, listening->take, bytes);
    if ((*env)->ExceptionCheck(env)) (*env)->ExceptionDescribe(env);
    (*env)->DeleteLocalRef(env, bytes);
  }
  if (is_foreign) (*machine)->DetachCurrentThread(machine);
}

NATIVE(void, stopListening)(CALLER, jlong handle) {
  Listening* const listening = (Listening*)(intptr_t)handle;
  opmeter_status_free(opmeter_json_lines_close(listening->provider));
  (*env)->DeleteGlobalRef(env, listening->telemetry);
  free(listening);
}

NATIVE(jlong, listen)(CALLER, jobject telemetry, jboolean evaluations) {
  jmethodID take =
      (*env)->GetMethodID(env, (*env)->GetObjectClass(env, telemetry), "take", "([B)V");
  Listening* const listening = take == NULL ? NULL : calloc(1, sizeof(Listening));
  if (listening == NULL) return 0;
  *listening = (Listening){(*env)->NewGlobalRef(env, telemetry), take, NULL};
  const opmeter_status status =
      opmeter_front_lines_open(Give, listening, evaluations, &listening->provider);
  if (status == NULL) return (intptr_t)listening;
  Java_org_opmeter_Native_stopListening(env, type, (intptr_t)listening);
  opmeter_jni_check(env, status);
  return 0;
}

/* The handle goes in `result`. It gives the prefix for the session's profiler. */
NATIVE(jbyteArray, openSession)(CALLER, jbyteArray path, jbyteArray model, jboolean samples,
                                jbyteArray version, jlongArray result) {
  char* const name = opmeter_jni_text(env, path);
  opmeter_session_options options = opmeter_session_defaults(name);
  options.budget = samples ? options.budget : 0;
  options.model_size =
      model == NULL || (*env)->ExceptionCheck(env) ? 0 : (size_t)(*env)->GetArrayLength(env, model);
  char* const content = opmeter_jni_text(env, model);
  char* const runtime_version = opmeter_jni_text(env, version);
  options.model_bytes = content;
  opmeter_session* session = NULL;
  const char* prefix = NULL;
  if (runtime_version != NULL)
    opmeter_jni_check(env, opmeter_front_ort_open(NULL, NULL,
                                                  samples ? "Java's API cannot profile single runs"
                                                          : "profiling was not asked for",
                                                  &options, &session, &prefix));
  if (session != NULL) {
    const jlong handle = (intptr_t)session;
    opmeter_front_describe(session, "runtime_version", runtime_version);
    (*env)->SetLongArrayRegion(env, result, 0, 1, &handle);
  }
  free(name);
  free(content);
  free(runtime_version);
  return opmeter_jni_bytes(env, prefix);
}

static opmeter_status ErrorOf(JNIEnv* env, jbyteArray kind, jint code, jbyteArray message,
                              const char* function) {
  char* const type = opmeter_jni_text(env, kind);
  char* const text = opmeter_jni_text(env, message);
  const opmeter_status status =
      type == NULL || text == NULL ? NULL : opmeter_front_error(type, code, text, function);
  free(type);
  free(text);
  return status;
}

NATIVE(void, created)(CALLER, jlong session, jbyteArray kind, jint code, jbyteArray message) {
  const opmeter_status status = ErrorOf(env, kind, code, message, "createSession");
  opmeter_session_created((opmeter_session*)(intptr_t)session, status);
  opmeter_status_free(status);
}

NATIVE(jlong, beginRun)(CALLER, jlong session, jbyteArray shape) {
  char* const text = opmeter_jni_text(env, shape);
  opmeter_run* const run = text == NULL ? NULL : malloc(sizeof(opmeter_run));
  if (run != NULL)
    opmeter_front_run_begin((opmeter_session*)(intptr_t)session, text, OPMETER_FRONT_PLAIN, run);
  free(text);
  return (intptr_t)run;
}

NATIVE(jboolean, endRun)(CALLER, jlong handle, jbyteArray kind, jint code, jbyteArray message) {
  opmeter_run* const run = (opmeter_run*)(intptr_t)handle;
  const int must_collect =
      run != NULL && (opmeter_front_run_end(run, ErrorOf(env, kind, code, message, "run")) &
                      OPMETER_FRONT_COLLECT) != 0;
  free(run);
  return must_collect ? JNI_TRUE : JNI_FALSE;
}

NATIVE(void, collect)(CALLER, jlong session) {
  opmeter_front_ort_collect((opmeter_session*)(intptr_t)session);
}

NATIVE(void, closeSession)(CALLER, jlong session) {
  opmeter_session_close((opmeter_session*)(intptr_t)session);
}
