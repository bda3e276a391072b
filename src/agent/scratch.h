#pragma once

#include <filesystem>
#include <string>

#include "base/result.h"

namespace opmeter::agent {

// The agent's private folder under TMPDIR. It is made when first needed, so that timing a model
// needs none, and goes with this object.
class Scratch {
 public:
  Scratch() = default;
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  // Makes the folder of this name, if it is not there.
  Result<std::string> Folder(const std::filesystem::path& name);
  void Remove(const std::filesystem::path& name);

 private:
  std::filesystem::path root_;
};

// Reads the file, and removes it.
Result<std::string> TakeFile(const std::filesystem::path& path);

}  // namespace opmeter::agent
