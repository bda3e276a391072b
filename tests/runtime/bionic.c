/* The parts of Android's C library that classic TFLite needs, and that glibc lacks or lays out
   differently. scripts/classic_tflite.py builds this file, and links TFLite's Android build to it.
   It is for tests only. */
#define _GNU_SOURCE
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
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

/* Bionic aligns a condition variable to 4 bytes, and glibc's 64-bit atomics fault there on aarch64.
   This one is a futex in the first word, which counts the signals. */
int BionicCondInit(atomic_uint* signals, const void* attributes) {
  (void)attributes;
  atomic_init(signals, 0);
  return 0;
}
EXPORT_AS(pthread_cond_init, BionicCondInit);

int BionicCondDestroy(atomic_uint* signals) {
  (void)signals;
  return 0;
}
EXPORT_AS(pthread_cond_destroy, BionicCondDestroy);

int BionicCondWait(atomic_uint* signals, pthread_mutex_t* mutex) {
  const unsigned seen = atomic_load(signals);
  pthread_mutex_unlock(mutex);
  syscall(SYS_futex, signals, FUTEX_WAIT_PRIVATE, seen, NULL);
  return pthread_mutex_lock(mutex);
}
EXPORT_AS(pthread_cond_wait, BionicCondWait);

int BionicCondBroadcast(atomic_uint* signals) {
  atomic_fetch_add(signals, 1);
  syscall(SYS_futex, signals, FUTEX_WAKE_PRIVATE, INT_MAX);
  return 0;
}
EXPORT_AS(pthread_cond_broadcast, BionicCondBroadcast);

/* POSIX lets a signal wake more than one thread. */
int BionicCondSignal(atomic_uint* signals) { return BionicCondBroadcast(signals); }
EXPORT_AS(pthread_cond_signal, BionicCondSignal);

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
