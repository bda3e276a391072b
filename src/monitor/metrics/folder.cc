#include "monitor/metrics/folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "core/io/input.h"
#include "formats/files.h"
#include "formats/opr/reader.h"

namespace opmeter::metrics {
namespace {

namespace fs = std::filesystem;

bool IsLocked(int file) {
  if (flock(file, LOCK_SH | LOCK_NB) != 0) return errno == EWOULDBLOCK;
  flock(file, LOCK_UN);
  return false;
}

opr::Bytes BytesOf(int file) {
  return {[file]() -> std::uint64_t {
            struct stat facts{};
            return fstat(file, &facts) == 0 ? facts.st_size : 0;
          },
          [file](std::uint64_t offset, std::span<std::byte> into) -> Status {
            const ssize_t got = pread(file, into.data(), into.size(), static_cast<off_t>(offset));
            if (got < 0) return SystemError(errno, "cannot read it");
            return got == std::ssize(into) ? Status() : opr::Damaged("it is cut short");
          }};
}

bool IsRecording(const opr::Bytes& bytes) {
  std::string head(wire::kMagic.size(), '\0');
  return bytes.size() >= head.size() &&
         bytes.read(0, std::as_writable_bytes(std::span(head))).ok() && head == wire::kMagic;
}

// `opmeter record` compresses the recordings of processes that have ended.
Result<opr::Bytes> Unpack(const fs::path& path) {
  OPMETER_ASSIGN(Input opened, Input::Open(path));
  const auto input = std::make_shared<Input>(std::move(opened));
  OPMETER_ASSIGN(const std::string_view head, input->Peek(wire::kMagic.size()));
  if (!head.starts_with(wire::kMagic)) return BadInput("it is not a recording");
  OPMETER_TRY(input->Peek(wire::kMostSize + 1).status());
  return opr::Bytes{[input] { return input->window().size(); }, opr::BytesIn(input->window()).read};
}

}  // namespace

Status Folder::List() {
  std::vector<fs::path> paths;
  Status listed = ListProfileFiles(path_, paths);
  for (auto& [key, file] : files_) file.is_listed = false;
  for (fs::path& path : paths) {
    struct stat facts{};
    if (stat(path.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) continue;
    File& file = files_[{facts.st_dev, facts.st_ino}];
    const Stamp stamp = {facts.st_size, facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec};
    file.is_due |= std::exchange(file.stamp, stamp) != stamp;
    file.written = facts.st_mtim.tv_sec;
    file.path = std::move(path);
    file.is_listed = true;
  }
  std::erase_if(files_, [](const auto& entry) {
    return !entry.second.is_listed && entry.second.held.get() < 0;
  });
  return listed;
}

Status Folder::Read(File& file, bool only_if_live,
                    const std::function<void(const Reading&)>& take) const {
  const bool was_live = file.held.get() >= 0;
  Descriptor opened = was_live
                          ? std::exchange(file.held, Descriptor())
                          : Descriptor(open(file.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const int number = opened.get();
  // The file stays due for reading: either it has just been removed, or it may open next time.
  if (number < 0) return errno == ENOENT ? Status() : SystemError(errno, "cannot open it");
  // Asked before the reading, so that the reading of one that has ended is whole.
  const bool is_live = IsLocked(number);
  if (only_if_live && !is_live && !was_live) return {};
  file.is_due = false;
  opr::Bytes bytes = BytesOf(number);
  if (!IsRecording(bytes)) {
    OPMETER_ASSIGN(bytes, Unpack(file.path));
  } else if (is_live) {
    file.held = std::move(opened);
  }
  OPMETER_ASSIGN(opr::Contents contents, opr::ReadContents(bytes, opr::Records::kOnlyCount));
  if (contents.damaged > 0) return opr::Damaged("a row refers to an entry that does not exist");
  const opr::View view(std::move(contents));
  OPMETER_ASSIGN(Totals totals, TotalsOf(view));
  file.state = file.held.get() >= 0      ? State::kLive
               : view.header.closed != 0 ? State::kClosed
                                         : State::kUnclosed;
  const std::time_t now = std::time(nullptr);
  const std::chrono::seconds age(
      is_live || was_live ? 0 : now - std::clamp<std::time_t>(file.written, 0, now));
  take({bytes, view, std::move(totals), file.state, was_live && !is_live, age});
  return {};
}

void Folder::Warn(const Status& status, std::string_view context, std::string& last) const {
  if (!status.ok() && status.message() != last && warn_)
    warn_(fmt::format("{}: {}", context, status.message()));
  last = status.message();
}

void Folder::Sweep(const std::function<void(const Reading&)>& take) {
  Warn(List(), path_.native(), fault_);
  for (const bool only_if_live : {true, false}) {
    for (auto& [key, file] : files_) {
      if (!file.is_due && !(only_if_live && file.held.get() >= 0)) continue;
      const Status read = Read(file, only_if_live, take);
      if (!read.ok()) file.state = State::kSkipped;
      if (!read.ok() || !file.is_due) Warn(read, "skipped " + file.path.native(), file.fault);
    }
  }
}

std::size_t Folder::Count(State state) const {
  return std::ranges::count_if(files_, [&](const auto& entry) {
    const File& file = entry.second;
    return file.state == state &&
           (state == State::kSkipped ? !file.fault.empty()
                                     : state == State::kLive || file.is_listed);
  });
}

}  // namespace opmeter::metrics
