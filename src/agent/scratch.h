#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "agent/protocol.h"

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
  Result<std::filesystem::path> Folder(const std::filesystem::path& name);
  void Remove(const std::filesystem::path& name);

  Result<std::filesystem::path> PathOf(const Stored& file);
  Status Append(const Stored& file, std::string_view bytes);

 private:
  std::filesystem::path root_;
};

// Reads the file, and removes it.
Result<std::string> TakeFile(const std::filesystem::path& path);

}  // namespace opmeter::agent
