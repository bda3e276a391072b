// Records on three threads until it is killed: writer RECORDING PROGRESS.
//
// An event's metadata are its number on its thread, and that number's complement less the thread's.
// PROGRESS is a file of three words, in which each thread counts the events that it has ended.
#if defined(_WIN32)
#include <windows.h>
#else
#include <fcntl.h>
#include <sys/mman.h>
#endif

#include <atomic>
#include <opmeter/opmeter.hpp>
#include <thread>

namespace {

// Null if it cannot be mapped.
void* MapProgress(const char* path) {
#if defined(_WIN32)
  const HANDLE file = CreateFileA(path, GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ, nullptr,
                                  OPEN_EXISTING, 0, nullptr);
  return MapViewOfFile(CreateFileMappingA(file, nullptr, PAGE_READWRITE, 0, 0, nullptr),
                       FILE_MAP_WRITE, 0, 0, 0);
#else
  void* const memory = mmap(nullptr, 24, PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);
  return memory == MAP_FAILED ? nullptr : memory;
#endif
}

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
  auto* const progress = static_cast<std::uint64_t*>(MapProgress(argv[2]));
  OPMETER_ASSERT(progress != nullptr && opmeter_recording_start(argv[1], 1 << 20) == nullptr);
  const std::jthread second(Write, 1, progress);
  const std::jthread third(Write, 2, progress);
  Write(0, progress);
}
