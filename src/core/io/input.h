#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace opmeter {

class ByteSource {
 public:
  virtual ~ByteSource() = default;
  // Gives at least one byte, or none at the end. `into` has Input::kLeastRoom or more.
  virtual Result<std::size_t> Read(std::span<char> into) = 0;
  // Whether the end came in the middle of a compressed stream.
  virtual bool cut_short() const { return false; }
  // How many bytes it gives in all, or 0 where that is not known beforehand.
  virtual std::uint64_t size_hint() const { return 0; }
};

// A window that slides over a stream of any length.
class Input {
 public:
  explicit Input(std::unique_ptr<ByteSource> source) : source_(std::move(source)) {}

  // The content of a file ("-" is stdin) or of bytes in memory: gzip and zstd are unpacked, and
  // text that has a byte-order mark becomes UTF-8 without one.
  static Result<Input> Open(const std::filesystem::path& path);
  static Result<Input> FromBytes(std::string bytes);

  // What is read and not yet consumed. Extend and Peek move it. At least kPadding bytes after it
  // may be read, as vector instructions do.
  std::string_view window() const { return {buffer_.data() + begin_, end_ - begin_}; }
  static constexpr std::size_t kPadding = 128;

  // Makes the window longer. False at the end of the stream.
  Result<bool> Extend();
  // The window, at least `size` long unless the stream ends first.
  Result<std::string_view> Peek(std::size_t size);
  void Consume(std::size_t size) {
    begin_ += size;
    offset_ += size;
  }

  // Consumes bytes into the caller's memory, passing the window by. It leaves less than
  // kLeastRoom of `into` unfilled, unless the stream ends.
  Result<std::size_t> Take(std::span<char> into);
  static constexpr std::size_t kLeastRoom = std::size_t{64} << 10;

  // How many bytes were consumed.
  std::uint64_t offset() const { return offset_; }
  bool cut_short() const { return source_->cut_short(); }
  std::uint64_t size_hint() const { return source_->size_hint(); }

 private:
  Result<bool> ExtendBy(std::size_t more);
  Result<std::size_t> Fill(std::span<char> into);

  std::unique_ptr<ByteSource> source_;
  std::vector<char> buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::uint64_t offset_ = 0;
  bool ended_ = false;
};

}  // namespace opmeter
