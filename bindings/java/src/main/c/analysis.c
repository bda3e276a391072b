#include "opmeter/analysis.h"

#include <stdlib.h>

#include "convert.h"

#define NATIVE(result, name) JNIEXPORT result JNICALL Java_org_opmeter_NativeAnalysis_##name

static jbyteArray Finish(JNIEnv* env, opmeter_status status, char* text) {
  jbyteArray bytes = opmeter_jni_bytes(env, text);
  free(text);
  opmeter_jni_check(env, status);
  return bytes;
}

NATIVE(jbyteArray, show)(CALLER, jbyteArray path, jboolean as_json) {
  char* const own = opmeter_jni_text(env, path);
  const char* const paths[] = {own};
  const opmeter_analysis_options options =
      opmeter_analysis_defaults(as_json ? OPMETER_JSON : OPMETER_TEXT);
  char* text = NULL;
  const opmeter_status status = opmeter_analysis_show(paths, 1, &options, &text);
  free(own);
  return Finish(env, status, text);
}

NATIVE(jbyteArray, compare)(CALLER, jbyteArray a, jbyteArray b, jboolean as_json) {
  char* const first = opmeter_jni_text(env, a);
  char* const second = opmeter_jni_text(env, b);
  const opmeter_analysis_options options =
      opmeter_analysis_defaults(as_json ? OPMETER_JSON : OPMETER_TEXT);
  char* text = NULL;
  const opmeter_status status = opmeter_analysis_compare(first, second, &options, &text);
  free(first);
  free(second);
  return Finish(env, status, text);
}

NATIVE(jlong, openSteps)(CALLER) {
  opmeter_steps* steps = NULL;
  opmeter_jni_check(env, opmeter_steps_open(&steps));
  return (intptr_t)steps;
}

NATIVE(void, addStep)(CALLER, jlong steps, jbyteArray metadata) {
  const size_t size = (size_t)(*env)->GetArrayLength(env, metadata);
  char* const copy = opmeter_jni_text(env, metadata);
  if (copy != NULL)
    opmeter_jni_check(env, opmeter_steps_add((opmeter_steps*)(intptr_t)steps, copy, size));
  free(copy);
}

NATIVE(jbyteArray, summariseSteps)(CALLER, jlong steps) {
  char* text = NULL;
  const opmeter_status status = opmeter_steps_summary((opmeter_steps*)(intptr_t)steps, &text);
  return Finish(env, status, text);
}

NATIVE(void, closeSteps)(CALLER, jlong steps) {
  opmeter_steps_close((opmeter_steps*)(intptr_t)steps);
}
