#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "agent/cache.h"
#include "agent/protocol/messages.h"
#include "agent/scratch.h"

namespace opmeter::agent {

// The models that the desk has sent. A model takes its place only when all of its bytes have come,
// and have its hash.
class ModelStore {
 public:
  // Models go with the scratch folder, unless KeepForLater is called.
  explicit ModelStore(Scratch& scratch) : scratch_(scratch) {}
  ModelStore(const ModelStore&) = delete;
  ModelStore& operator=(const ModelStore&) = delete;
  ~ModelStore() { DropPart(); }

  // In the user's cache, where there is one that can be written.
  void KeepForLater();

  Result<Found> Find(const FindModel& model);
  Status Append(const StoreFile& piece);
  Result<std::filesystem::path> PathOf(const Stored& file) const;

 private:
  struct Part {
    FindModel model;
    std::string entry;
    std::uint64_t bytes_left = 0;
  };

  Status Write(Part& part, const StoreFile& piece);
  Status Complete(const Part& part);
  void DropPart();

  Scratch& scratch_;
  std::optional<SharedCache> cache_;
  std::vector<std::uint64_t> in_use_;
  std::optional<Part> part_;  // The model that is arriving.
};

}  // namespace opmeter::agent
