#include "app/recorder/lifetime.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "app/recorder/files.h"
#include "app/recorder/memory.h"
#include "app/recorder/process.h"
#include "app/recorder/thread.h"
#include "base/atomic.h"
#include "base/lock.h"
#include "base/os_files.h"
#include "opmeter/recorder.h"

namespace opmeter::recorder {

Recording* active = nullptr;
Word quick_key = UINT64_MAX;

namespace {

constexpr std::size_t kLeastSize = std::size_t{1} << 20;
constexpr std::size_t kMostUsualSize = std::size_t{256} << 20;

Lock lock;
Ticker ticker;
std::uint16_t generation = 0;
void (*on_start)(Recording&) = nullptr;

// The recording that the app requested. A forked child repeats the request.
bool wanted = false;
char* wanted_path = nullptr;
std::size_t wanted_size = 0;
bool is_child = false;
bool gives_way = false;  // It was the environment that asked.

void Publish(Recording* recording) {
  atomic::Release(active, recording);
  const bool is_quick =
      recording != nullptr && recording->ticker.uses_counter && sinks[0] == nullptr;
  atomic::Store(quick_key, is_quick ? KeyOf(*recording) : UINT64_MAX);
  atomic::Store(opmeter_listening, wanted || sinks[0] != nullptr ? 1 : 0);
}

Sizes SizesFor(std::size_t usual, bool starts_small) {
  constexpr std::size_t kDefaultLimit = 64'000'000;
  const std::size_t limit =
      os::TrustedNumber("OPMETER_FILE_BYTES", std::max(kDefaultLimit, 4 * usual));
  return {usual, std::min(limit, wire::kMostSize), starts_small};
}

Result<Recording*> Create(const char* path, Sizes sizes) {
  if (generation == UINT16_MAX) return TooLarge("a process can start at most 65,535 recordings");
  if (generation++ == 0) ticker = Ticker::Choose();
  Recording* recording = nullptr;
  if (path == nullptr) {
    OPMETER_ASSIGN(const std::span<std::byte> image, os::Map(os::kNoFile, sizes.first()));
    OPMETER_ASSIGN(recording, Recording::Create(image, sizes, ticker, generation));
  } else {
    OPMETER_ASSIGN(recording,
                   CreateInFile({path, sizes, is_child}, ticker, generation).WithContext(path));
  }
  if (on_start != nullptr) on_start(*recording);
  return recording;
}

// `recording` must no longer be the active recording.
void Retire(Recording* recording) {
  if (recording != nullptr) recording->storage.Detach(false);
}

void MarkClosed(Recording* recording) {
  if (recording == nullptr) return;
  NoteMemory(*recording);
  atomic::Store(recording->header->preamble.closed, 1);
}

void InForkedChild() {
  if (active != nullptr) active->storage.Detach(true);
  Publish(nullptr);
  this_thread = {};
  ForgetIdentity();
  is_child = true;
  lock.Open();
}

Recording* StartLate() {
  const Holding holding(lock);
  if (active != nullptr || (!wanted && sinks[0] == nullptr)) return active;
  Result<Recording*> made =
      Create(wanted ? wanted_path : nullptr, SizesFor(wanted ? wanted_size : kLeastSize, true));
  if (!made.ok()) {
    os::LogError(TextBuffer("opmeter: this process is not recorded: ")
                     .Append(made.status().message())
                     .c_str());
    atomic::Store(wanted, false);
    Publish(nullptr);
    return nullptr;
  }
  (*made)->only_for_tracers = !wanted;
  Publish(*made);
  return *made;
}

}  // namespace

Recording* StartIfWanted() {
  return atomic::Load(wanted) || Listeners() != 0 ? StartLate() : nullptr;
}

Status Start(const char* path, std::size_t size) {
  if (size < kLeastSize || size > kMostUsualSize)
    return BadInput("a recording's size must be from 1 MiB to 256 MiB");
  const Holding holding(lock);
  // A child that has recorded nothing yet may choose for itself.
  if (wanted && active != nullptr && !gives_way)
    return BadInput("this process is recording already; stop that recording first");
  TextBuffer target;
  if (path != nullptr) {
    OPMETER_ASSIGN(target, ResolveTarget(path).WithContext(path));
  }
  const bool was_child = std::exchange(is_child, false);
  Result<Recording*> made =
      Create(path == nullptr ? nullptr : target.c_str(), SizesFor(size, false));
  if (!made.ok()) {
    is_child = was_child;
    return std::move(made).status();
  }
  std::free(std::exchange(wanted_path, path == nullptr ? nullptr : strdup(target.c_str())));
  wanted_size = size;
  gives_way = false;
  atomic::Store(wanted, true);
  Recording* const old = active;
  Publish(*made);
  MarkClosed(old);
  Retire(old);
  return {};
}

void StartIfTheEnvironmentAsks() {
  const TextBuffer path = os::TrustedVariable("OPMETER_RECORD");
  if (path.empty()) return;
  const Holding holding(lock);
  if (wanted || gives_way) return;
  gives_way = true;
  std::free(std::exchange(wanted_path, strdup(path.c_str())));
  wanted_size = kDefaultSize;
  atomic::Store(wanted, true);
  Recording* const old = active;
  Publish(nullptr);
  Retire(old);
}

void Stop() {
  const Holding holding(lock);
  if (!atomic::Swap(wanted, false)) return;
  Recording* const old = active;
  Publish(nullptr);
  MarkClosed(old);
  Retire(old);
}

void SetSinks(const Sinks& chosen) {
  const Holding holding(lock);
  sinks = chosen;
  Publish(active);
}

void Load(void (*on_each_start)(Recording&)) {
  on_start = on_each_start;
  os::SetThreadExit(Leave);
  os::OnFork([] { lock.Take(); }, [] { lock.Open(); }, InForkedChild);
}

// Other threads and destructors may still record, so the file stays mapped.
void Unload() {
  os::CancelThreadExit();
  MarkClosed(atomic::Acquire(active));
}

}  // namespace opmeter::recorder
