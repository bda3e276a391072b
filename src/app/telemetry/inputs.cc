#include "app/telemetry/inputs.h"

#include <algorithm>
#include <cinttypes>

#include "app/recorder/process.h"
#include "app/telemetry/npz.h"
#include "base/hash.h"
#include "base/os.h"

namespace opmeter::telemetry {
namespace {

// The file appears whole or not at all.
Status Save(const TextBuffer& folder, const TextBuffer& path,
            std::span<const opmeter_front_tensor> tensors) {
  TextBuffer draft(folder.view());
  draft.Print("/.%s-%u.draft", recorder::ProcessIdentity().c_str(), os::ThreadId());
  OPMETER_ASSIGN(const int file, os::CreatePrivate(draft.c_str()));
  Status saved = WriteNpz(file, tensors);
  os::Close(file);
  if (saved.ok()) saved = os::Rename(draft.c_str(), path.c_str());
  if (!saved.ok()) os::Remove(draft.c_str());
  return saved;
}

// How many such inputs the process has room for.
std::uint64_t RoomFor(std::span<const opmeter_front_tensor> tensors) {
  constexpr std::uint64_t kMostBytes = 2'000'000'000;
  constexpr std::uint64_t kHeaders = 4096;
  std::uint64_t bytes = 0;
  for (const opmeter_front_tensor& tensor : tensors) bytes += tensor.size + kHeaders;
  if (bytes > std::min<std::uint64_t>(kMostBytes, os::FileSizeLimit())) return 0;
  return os::TrustedNumber("OPMETER_INPUT_BYTES", kMostBytes) / std::max(bytes, kHeaders);
}

}  // namespace

std::uint32_t InputsToKeep() {
  return static_cast<std::uint32_t>(os::TrustedNumber("OPMETER_KEEP_INPUTS", 0));
}

WantedInputs Draw(WantedInputs run, std::uint32_t count) {
  if (*run.recording->storage.path() == '\0') return {};
  // Reservoir sampling: the n-th run takes a place with a chance of places / n.
  const std::uint64_t earlier = atomic::Add(run.recording->models[run.model].offered_inputs, 1);
  const std::uint64_t places = count - 1;
  const std::uint64_t drawn =
      earlier < places ? earlier : Hash("", run.recording->ticker.Now()) % (earlier + 1);
  if (drawn < places) run.place = static_cast<std::uint32_t>(drawn + 1);
  return run.place != 0 || run.slowest_ns != 0 ? run : WantedInputs();
}

void KeepInputs(const WantedInputs& wanted, std::span<const opmeter_front_tensor> tensors) {
  if (wanted.recording == nullptr || tensors.empty()) return;
  const std::uint64_t room = RoomFor(tensors);
  if (room == 0) return;
  TextBuffer folder(os::FolderOf(wanted.recording->storage.path()));
  os::MakePrivateFolder(folder.Append("inputs").c_str());
  os::MakePrivateFolder(folder.Print("/%016" PRIx64, wanted.content).c_str());
  const auto path = [&](const char* kind, std::uint64_t number) {
    return std::move(
        TextBuffer(folder.view())
            .Print("/%s-%s%" PRIu64 ".npz", recorder::ProcessIdentity().c_str(), kind, number));
  };
  // The app goes on whatever happens here, and `record` says which models have no inputs.
  if (wanted.place != 0 && wanted.place <= room)
    static_cast<void>(Save(folder, path("", wanted.place), tensors));
  if (wanted.slowest_ns == 0 || !Save(folder, path("slowest-", wanted.slowest_ns), tensors).ok())
    return;
  wire::Word& slowest = wanted.recording->models[wanted.model].slowest_input_ns;
  wire::Word before = atomic::Load(slowest);
  while (before < wanted.slowest_ns && !atomic::Replace(slowest, before, wanted.slowest_ns))
    before = atomic::Load(slowest);
  if (before != wanted.slowest_ns)
    os::Remove(path("slowest-", std::min(before, wanted.slowest_ns)).c_str());
}

}  // namespace opmeter::telemetry
