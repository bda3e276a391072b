// What an event costs, beside its peers: event_loop THREADS FOLDER
//
// Every thread does the same, at the same time. The kinds take turns, and each line is a kind's
// name and its nanoseconds for one event in one round on one thread.
#include <barrier>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <opmeter/opmeter.hpp>
#include <thread>
#include <vector>

#if defined(TRACY_ENABLE)
#include <tracy/Tracy.hpp>
#endif

namespace {

constexpr std::uint64_t kEvents = 100'000;
constexpr int kRounds = 41;

void ReadCounter() {
#if defined(__x86_64__)
  const std::uint64_t ticks = __builtin_ia32_rdtsc();
#else
  std::uint64_t ticks = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
#endif
  asm volatile("" : : "r"(ticks));
}

void Time(const char* kind, std::barrier<>& together, auto event) {
  together.arrive_and_wait();
  const auto start = std::chrono::steady_clock::now();
  for (std::uint64_t i = 0; i < kEvents; ++i) event(i);
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
  together.arrive_and_wait();
  std::printf("%s %f\n", kind, time.count() / kEvents);
}

void Work(bool is_on, std::barrier<>& together) {
  static opmeter_tag tag = {"event", 0};
  for (int round = 0; round < kRounds; ++round) {
    Time(is_on ? "opmeter" : "off", together, [](std::uint64_t i) {
      opmeter_event_end(opmeter_event_begin(&tag, OPMETER_EVENT_DEFAULT, i, 0));
    });
    if (!is_on) continue;
    Time("counter", together, [](std::uint64_t) {
      ReadCounter();
      ReadCounter();
    });
#if defined(TRACY_ENABLE)
    Time("tracy", together, [](std::uint64_t) { ZoneScopedN("event"); });
#endif
  }
}

}  // namespace

int main(int argc, char** argv) {
  OPMETER_ASSERT(argc == 3);
  const int count = std::atoi(argv[1]);
  for (const bool is_on : {false, true}) {
    if (is_on) OPMETER_ASSERT(opmeter_recording_start(argv[2], 0) == nullptr);
    std::barrier together(count);
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (int i = 0; i < count; ++i) threads.emplace_back(Work, is_on, std::ref(together));
  }
}
