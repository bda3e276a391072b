#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "core/io/file.h"
#include "formats/opr/kept_inputs.h"

namespace opmeter {

// A folder that processes record into. It touches only files that are named as the recorder names
// them, and none whose process lives.
class RecordingFolder {
 public:
  // It is made if it does not exist. Kept inputs may take half of its bytes.
  static Result<RecordingFolder> Open(const std::filesystem::path& path, std::uint64_t most_bytes,
                                      std::size_t inputs_for_a_model);

  const std::filesystem::path& path() const { return path_; }

  // Sweeps if the folder has changed, or has not been swept for a while. Gives how long it may be
  // left alone, which is less the nearer it is to its cap.
  Nanos Watch();
  // Past the cap, it compresses the oldest recordings. Only if that is not enough does it remove
  // any. It makes the folder again if that has been removed.
  void Sweep();

  // Writes the signal into the unclosed recordings of this process; or, with 0, of the processes
  // that were live at the last sweep and have ended since.
  void MarkStopped(pid_t pid, int signal) const;

  // The recordings that were not there when it was opened. A live one that was removed can still
  // be read through its path here.
  std::vector<std::filesystem::path> NewFiles() const;

  std::size_t removed() const { return removed_; }
  std::size_t removed_inputs() const { return inputs_.removed(); }
  // Whether someone else removed the folder, or a live recording in it.
  bool was_disturbed() const { return was_disturbed_; }

 private:
  struct File {
    std::filesystem::path path;
    std::filesystem::file_time_type written;
    std::uint64_t bytes = 0;
    bool is_live = true;

    bool is_compressed() const { return path.extension() == ".zst"; }
  };

  void List();
  // Adds the recordings to `bytes_`, which holds the kept inputs.
  void KeepUnderCap();
  static Status Compress(File& file);

  std::filesystem::path path_;
  std::uint64_t most_bytes_ = 0;
  InputThinner inputs_;
  std::map<std::string, File> files_;       // By a name that compression does not change.
  std::map<std::string, Descriptor> held_;  // Live recordings, in case they are removed.
  std::set<std::string> earlier_;
  std::uint64_t bytes_ = 0;
  std::filesystem::file_time_type changed_;
  Nanos swept_{};
  Nanos listing_{};  // How long the last sweep took to list the files.
  std::size_t removed_ = 0;
  bool was_disturbed_ = false;
};

}  // namespace opmeter
