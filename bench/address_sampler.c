/* Samples the calling thread's instruction pointer from a timer signal, for truth.py. */
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

typedef struct Sample {
  int64_t unix_ns;
  int64_t address;
} Sample;

static Sample* samples;
static size_t room;
static size_t count;
static timer_t timer;

static void Take(int number, siginfo_t* facts, void* context) {
  (void)number;
  (void)facts;
  const mcontext_t* const registers = &((const ucontext_t*)context)->uc_mcontext;
#if defined(__x86_64__)
  const int64_t address = registers->gregs[REG_RIP];
#else
  const int64_t address = (int64_t)registers->pc;
#endif
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  if (count < room) samples[count++] = (Sample){now.tv_sec * 1000000000 + now.tv_nsec, address};
}

/* 0 if it has started. */
__attribute__((visibility("default"))) int StartSampling(Sample* into, size_t most,
                                                         long period_ns) {
  samples = into;
  room = most;
  count = 0;
  const struct sigaction action = {.sa_sigaction = Take, .sa_flags = SA_SIGINFO | SA_RESTART};
  struct sigevent event = {.sigev_signo = SIGPROF, .sigev_notify = SIGEV_THREAD_ID};
  event._sigev_un._tid = gettid();
  const struct itimerspec every = {{0, period_ns}, {0, period_ns}};
  return sigaction(SIGPROF, &action, NULL) || timer_create(CLOCK_MONOTONIC, &event, &timer) ||
         timer_settime(timer, 0, &every, NULL);
}

/* Gives the number of samples. */
__attribute__((visibility("default"))) size_t StopSampling(void) {
  timer_delete(timer);
  return count;
}
