// Records on three threads until it is killed: writer RECORDING PROGRESS.
//
// An event's metadata are its number on its thread, and that number's complement less the thread's.
// PROGRESS is a file of three words, in which each thread counts the events that it has ended.
#include <fcntl.h>
#include <sys/mman.h>

#include <atomic>
#include <opmeter/opmeter.hpp>
#include <thread>

namespace {

[[noreturn]] void Write(std::uint64_t thread, std::uint64_t* progress) {
  static opmeter_tag tag = {"event", 0};
  for (std::uint64_t number = 0;; ++number) {
    {
      const opmeter::Scope scope(tag, OPMETER_EVENT_DEFAULT, number, ~number - thread);
    }
    std::atomic_ref(progress[thread]).store(number + 1, std::memory_order_release);
  }
}

}  // namespace

int main(int argc, char** argv) {
  OPMETER_ASSERT(argc == 3);
  auto* const progress = static_cast<std::uint64_t*>(
      mmap(nullptr, 24, PROT_WRITE, MAP_SHARED, open(argv[2], O_RDWR), 0));
  OPMETER_ASSERT(progress != MAP_FAILED && opmeter_recording_start(argv[1], 1 << 20) == nullptr);
  const std::jthread second(Write, 1, progress);
  const std::jthread third(Write, 2, progress);
  Write(0, progress);
}
