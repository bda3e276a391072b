#include "convert.h"

#include <stdlib.h>
#include <string.h>

char* opmeter_jni_text(JNIEnv* env, jbyteArray bytes) {
  if (bytes == NULL || (*env)->ExceptionCheck(env)) return NULL;
  const jsize size = (*env)->GetArrayLength(env, bytes);
  char* const text = calloc((size_t)size + 1, 1);
  if (text == NULL) {
    (*env)->ThrowNew(env, (*env)->FindClass(env, "java/lang/OutOfMemoryError"), "opmeter");
    return NULL;
  }
  (*env)->GetByteArrayRegion(env, bytes, 0, size, (jbyte*)text);
  return text;
}

jbyteArray opmeter_jni_bytes(JNIEnv* env, const char* text) {
  if (text == NULL || (*env)->ExceptionCheck(env)) return NULL;
  const jsize size = (jsize)strlen(text);
  jbyteArray bytes = (*env)->NewByteArray(env, size);
  if (bytes != NULL) (*env)->SetByteArrayRegion(env, bytes, 0, size, (const jbyte*)text);
  return bytes;
}

void opmeter_jni_check(JNIEnv* env, opmeter_status status) {
  if (status == NULL) return;
  jbyteArray type = opmeter_jni_bytes(env, status->type);
  jbyteArray message = opmeter_jni_bytes(env, status->message);
  opmeter_status_free(status);
  jclass kind = message == NULL ? NULL : (*env)->FindClass(env, "org/opmeter/OpmeterException");
  jmethodID make = kind == NULL ? NULL : (*env)->GetMethodID(env, kind, "<init>", "([B[B)V");
  jobject error = make == NULL ? NULL : (*env)->NewObject(env, kind, make, type, message);
  if (!(*env)->ExceptionCheck(env) && error != NULL) (*env)->Throw(env, error);
}
