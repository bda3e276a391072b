/* The parts of Android's C library that classic TFLite needs, and that glibc lacks or lays out
   differently. scripts/classic_tflite.py builds this file, and links TFLite's Android build to it.
   It is for tests only. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Only Android's binaries ask for the symbol version LIBC, so the rest of the process, this file
   included, still gets glibc's function of the same name. */
#define EXPORT_AS(name, ours) __asm__(".symver " #ours ", " #name "@LIBC")

/* Bionic's stdin, stdout and stderr are the three elements of an array. */
char bionic_streams[3][152];
EXPORT_AS(__sF, bionic_streams);

static FILE* StreamOf(FILE* stream) {
  return (uintptr_t)stream - (uintptr_t)bionic_streams < sizeof bionic_streams ? stderr : stream;
}

int BionicVfprintf(FILE* stream, const char* format, va_list values) {
  return vfprintf(StreamOf(stream), format, values);
}
EXPORT_AS(vfprintf, BionicVfprintf);

int BionicFprintf(FILE* stream, const char* format, ...) {
  va_list values;
  va_start(values, format);
  const int length = BionicVfprintf(stream, format, values);
  va_end(values);
  return length;
}
EXPORT_AS(fprintf, BionicFprintf);

size_t BionicFwrite(const void* items, size_t size, size_t count, FILE* stream) {
  return fwrite(items, size, count, StreamOf(stream));
}
EXPORT_AS(fwrite, BionicFwrite);

int BionicFputc(int character, FILE* stream) { return fputc(character, StreamOf(stream)); }
EXPORT_AS(fputc, BionicFputc);

int BionicFflush(FILE* stream) { return fflush(StreamOf(stream)); }
EXPORT_AS(fflush, BionicFflush);

int* BionicErrno(void) { return &errno; }
EXPORT_AS(__errno, BionicErrno);

size_t BionicStrlen(const char* text, size_t capacity) {
  const size_t length = strnlen(text, capacity);
  if (length == capacity) abort();
  return length;
}
EXPORT_AS(__strlen_chk, BionicStrlen);

/* Bionic numbers its settings differently. */
long BionicSysconf(int setting) {
  switch (setting) {
    case 0x27:
    case 0x28:
      return sysconf(_SC_PAGESIZE);
    case 0x60:
      return sysconf(_SC_NPROCESSORS_CONF);
    case 0x61:
      return sysconf(_SC_NPROCESSORS_ONLN);
    default:
      errno = EINVAL;
      return -1;
  }
}
EXPORT_AS(sysconf, BionicSysconf);

/* Bionic's mutex has 40 bytes. On aarch64, glibc's pthread_mutex_init clears 48, though its other
   functions use only the first 40. TFLite imports no function that makes a mutex's attributes. */
int BionicMutexInit(void* mutex, const void* attributes) {
  if (attributes != NULL) abort();
  memset(mutex, 0, 40);
  return 0;
}
EXPORT_AS(pthread_mutex_init, BionicMutexInit);

/* No system property is set. */
int BionicProperty(const char* name, char* value) {
  (void)name;
  *value = '\0';
  return 0;
}
EXPORT_AS(__system_property_get, BionicProperty);

/* The caller has already printed the message. */
void BionicAbortMessage(const char* message) { (void)message; }
EXPORT_AS(android_set_abort_message, BionicAbortMessage);

/* TFLite prints each line of its log to stderr too. It imports this function with no version. */
/* NOLINTNEXTLINE(readability-identifier-naming): the name is Android's. */
int __android_log_vprint(int priority, const char* tag, const char* format, va_list values) {
  (void)priority, (void)tag, (void)format, (void)values;
  return 0;
}
