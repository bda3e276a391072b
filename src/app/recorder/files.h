#pragma once

#include <cstddef>
#include <cstdint>

#include "app/recorder/recording.h"
#include "base/result.h"

// A recording's file appears whole or not at all, and never takes the place of a live one.
namespace opmeter::recorder {

// The folder or .opr file that the app named, in a form that holds if it changes directory.
Result<TextBuffer> ResolveTarget(const char* path);

struct FileRequest {
  const char* target;
  Sizes sizes;
  bool is_child;  // The name that was given is its parent's.
};

Result<Recording*> CreateInFile(const FileRequest& request, Ticker ticker,
                                std::uint16_t generation);

Status SaveCopy(Recording& recording, const char* path);

}  // namespace opmeter::recorder
