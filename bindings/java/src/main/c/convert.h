/* Texts cross as arrays of UTF-8, since JNI's own strings are in another encoding. */
#pragma once

#include <jni.h>

#include "opmeter/status.h"

/* For free(). Null for null, or with an exception pending. */
char* opmeter_jni_text(JNIEnv* env, jbyteArray bytes);
jbyteArray opmeter_jni_bytes(JNIEnv* env, const char* text);
/* Frees an error, and throws it as an OpmeterException. */
void opmeter_jni_check(JNIEnv* env, opmeter_status status);

/* The first two parameters of each static native method. */
#define CALLER __attribute__((unused)) JNIEnv *env, __attribute__((unused)) jclass type
