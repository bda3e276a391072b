#include "agent/model_store.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <fstream>

#include "base/os_children.h"
#include "base/os_files.h"
#include "base/os_process.h"

namespace opmeter::agent {
namespace {

namespace fs = std::filesystem;

std::string EntryOf(std::uint64_t hash) { return fmt::format("model-{:016x}", hash); }

// A file can be damaged by a power cut, or by a card that is wearing out.
bool IsWhole(const fs::path& folder, const FindModel& model) {
  std::uint64_t hash = 0;
  for (const auto& [name, size] : model.sizes)
    hash = HashWithFile(hash, name, os::FileBytes((folder / name).string().c_str()).view());
  return hash == model.hash;
}

}  // namespace

void ModelStore::KeepForLater() {
  constexpr std::uint64_t kMostBytes = std::uint64_t{16} << 30;
  if (CacheFolder().empty()) return;
  const fs::path folder = CacheFolder() / "sent";
  std::error_code error;
  fs::create_directories(folder, error);
  // This also fails for another user's folder.
  if (!error) fs::permissions(folder, fs::perms::owner_all, error);
  if (error || !os::CheckWritable(folder.string().c_str()).ok()) return;
  cache_.emplace(folder, os::TrustedNumber("OPMETER_SENT_BYTES", kMostBytes));
  // The desk's shell script puts agents here too, and this one's workers are started from its file.
  if (const fs::path own = os::OwnProgram(); fs::equivalent(own.parent_path(), folder, error))
    std::ignore = cache_->Take(own.filename().string());
}

Result<Found> ModelStore::Find(const FindModel& model) {
  DropPart();
  if (!cache_) {
    OPMETER_ASSIGN(const fs::path folder, scratch_.Folder("sent"));
    cache_.emplace(folder, 0);
  }
  for (const std::uint64_t hash : std::exchange(in_use_, model.in_use)) {
    if (std::ranges::count(in_use_, hash) == 0) cache_->Release(EntryOf(hash));
  }
  Part part{model, SharedCache::NewPartName()};
  for (const auto& [name, size] : model.sizes) {
    OPMETER_TRY(CheckIsInside(name));
    part.bytes_left += size;
  }
  in_use_.push_back(model.hash);
  OPMETER_ASSIGN(const fs::path place, cache_->Take(EntryOf(model.hash)));
  if (std::error_code ignored; fs::exists(place, ignored)) {
    if (IsWhole(place, model)) return Found{true};
    fs::remove_all(place, ignored);
  }
  OPMETER_TRY(cache_->MakeRoom(part.bytes_left));
  OPMETER_TRY(cache_->Take(part.entry).status());
  part_ = std::move(part);
  return Found{false};
}

Status ModelStore::Append(const StoreFile& piece) {
  OPMETER_CHECK(part_ && part_->model.sizes.contains(piece.name));
  Part& part = *part_;
  Status status = Write(part, piece);
  const bool is_last = part.bytes_left == 0 && piece.name == part.model.sizes.rbegin()->first;
  if (status.ok() && is_last) status = Complete(part);
  if (!status.ok() || is_last) DropPart();
  return status;
}

Result<fs::path> ModelStore::PathOf(const Stored& file) const {
  OPMETER_CHECK(cache_.has_value());
  OPMETER_TRY(CheckIsInside(file.name));
  return (cache_->folder() / EntryOf(file.hash) / file.name).lexically_normal();
}

Status ModelStore::Write(Part& part, const StoreFile& piece) {
  OPMETER_CHECK(cache_ && piece.bytes.size() <= part.bytes_left);
  part.bytes_left -= piece.bytes.size();
  const fs::path path = cache_->folder() / part.entry / piece.name;
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  if (std::ofstream(path, std::ios::binary | std::ios::app) << piece.bytes << std::flush) return {};
  return SystemError(errno, "cannot write the model in " + cache_->folder().string());
}

Status ModelStore::Complete(const Part& part) {
  OPMETER_CHECK(cache_.has_value());
  const fs::path draft = cache_->folder() / part.entry;
  const fs::path place = cache_->folder() / EntryOf(part.model.hash);
  if (!IsWhole(draft, part.model))
    return {Code::kFailed, Origin::kSystem, "the model changed or was damaged while it was sent"};
  std::error_code error;
  fs::rename(draft, place, error);
  // Another agent may have been sent the same model meanwhile.
  if (!error || IsWhole(place, part.model)) return {};
  return ErrorOf(error, place.string());
}

void ModelStore::DropPart() {
  if (!part_ || !cache_) return;
  std::error_code ignored;
  fs::remove_all(cache_->folder() / part_->entry, ignored);
  cache_->Release(part_->entry);
  part_.reset();
}

}  // namespace opmeter::agent
