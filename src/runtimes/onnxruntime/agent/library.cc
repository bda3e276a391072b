#include "runtimes/onnxruntime/agent/library.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace opmeter::onnxruntime {
namespace {

constexpr auto kNowhere = std::string::npos;

Code CodeOf(int runtime_code, std::string_view message) {
  constexpr int kInvalidArgument = 2;
  constexpr int kNoSuchFile = 3;
  constexpr int kInvalidProtobuf = 7;
  constexpr int kInvalidGraph = 10;
  for (const std::string_view sign : {"Failed to allocate memory", "bad_alloc"}) {
    if (message.find(sign) != kNowhere) return Code::kTooLarge;
  }
  const auto callers_faults = {kInvalidArgument, kNoSuchFile, kInvalidProtobuf, kInvalidGraph};
  return std::ranges::count(callers_faults, runtime_code) > 0 ? Code::kBadInput : Code::kFailed;
}

// The end of the bracketed text that opens at `open`.
std::size_t AfterBrackets(const std::string& text, std::size_t open, char close) {
  int depth = 0;
  for (std::size_t i = open; i < text.size(); ++i) {
    if (text[i] == text[open]) ++depth;
    if (text[i] == close && --depth == 0) return i + 1;
  }
  return kNowhere;
}

// Removes one "/path/file.cc:12 void f(int) const [with T = float] ".
bool RemoveSourcePlace(std::string& text) {
  const std::size_t mark = std::min(text.find(".cc:"), text.find(".h:"));
  if (mark == kNowhere) return false;
  const std::size_t start = text.rfind(' ', mark) + 1;
  const std::size_t after_line = std::min(text.find(' ', mark), text.size());
  const std::size_t open = text.find('(', after_line);
  const bool has_signature =
      (text[start] == '/' || text.compare(start + 1, 2, ":\\") == 0) && open != kNowhere;
  std::size_t end = has_signature ? AfterBrackets(text, open, ')') : after_line;
  if (end != kNowhere && text.compare(end, 6, " const") == 0) end += 6;
  if (end != kNowhere && text.compare(end, 6, " [with") == 0)
    end = AfterBrackets(text, end + 1, ']');
  if (end == kNowhere) end = after_line;
  text.erase(start, end + 1 - start);
  return true;
}

}  // namespace

std::string TidyMessage(std::string_view message) {
  std::string text(message);
  std::ranges::replace(text, '\n', ' ');
  while (RemoveSourcePlace(text)) {
  }
  const auto repeated =
      std::ranges::unique(text, [](char a, char b) { return a == ' ' && b == ' '; });
  text.erase(repeated.begin(), repeated.end());
  text.erase(text.find_last_not_of(" .") + 1);
  return text;
}

Result<Library> Library::Open(const std::string& path) {
  OPMETER_ASSIGN(const SharedLibrary file, SharedLibrary::Open(path));
  constexpr Function<const abi::Base*()> kGetBase{"OrtGetApiBase"};
  if (!file.Has(kGetBase.name)) {
    return BadInput(fmt::format("{} is not ONNX Runtime: it has no OrtGetApiBase", path));
  }

  auto* const get_base = file[kGetBase];
  Library library(file);
  library.version_ = get_base()->version();
  // Asking for a table that is too new would tell, but it makes the library print a complaint.
  const std::string_view minor =
      std::string_view(library.version_).substr(library.version_.find('.') + 1);
  std::from_chars(minor.data(), minor.data() + minor.size(), library.minor_version_);
  library.table_ = get_base()->table(std::max(library.minor_version_, abi::kOldestVersion));
  if (library.table_ == nullptr) {
    return Unsupported(fmt::format("{} is ONNX Runtime {}; opmeter needs 1.{} or later", path,
                                   library.version_, abi::kOldestVersion));
  }
  constexpr int kLogWarnings = 2;
  OPMETER_TRY(library.Call(abi::kCreateEnv, kLogWarnings, "opmeter", &library.env_));
  OPMETER_TRY(library.Call(abi::kDisableTelemetryEvents, library.env_));
  OPMETER_TRY(library.Call(abi::kGetAllocatorWithDefaultOptions, &library.allocator_));
  return library;
}

Status Library::ToStatus(abi::Error* error) const {
  const Owned<abi::Error> owner(error, (*this)[abi::kReleaseStatus]);
  const std::string message = TidyMessage((*this)[abi::kGetErrorMessage](error));
  return {CodeOf((*this)[abi::kGetErrorCode](error), message), Origin::kRuntime, message};
}

}  // namespace opmeter::onnxruntime
