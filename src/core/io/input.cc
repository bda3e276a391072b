#include "core/io/input.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "core/io/decoders.h"
#include "core/io/file.h"

namespace opmeter {
namespace {

constexpr std::size_t kReadSize = 2 * Input::kLeastRoom;

class FileSource : public ByteSource {
 public:
  explicit FileSource(Descriptor file) : file_(std::move(file)) {}

  Result<std::size_t> Read(std::span<char> into) override {
    while (true) {
      const ssize_t size = read(file_.get(), into.data(), into.size());
      if (size >= 0) return static_cast<std::size_t>(size);
      if (errno != EINTR) return SystemError(errno, "cannot read it");
    }
  }

  std::uint64_t size_hint() const override {
    struct stat facts{};
    return fstat(file_.get(), &facts) == 0 && S_ISREG(facts.st_mode) ? facts.st_size : 0;
  }

 private:
  Descriptor file_;
};

class MemorySource : public ByteSource {
 public:
  explicit MemorySource(std::string bytes) : bytes_(std::move(bytes)) {}

  Result<std::size_t> Read(std::span<char> into) override {
    const std::size_t size = bytes_.copy(into.data(), into.size(), position_);
    position_ += size;
    return size;
  }

 private:
  std::string bytes_;
  std::size_t position_ = 0;
};

Result<Input> Unwrap(Input input) {
  // Twice, as an .opm file is zstd already and may be compressed again.
  for (int layer = 0; layer < 2; ++layer) {
    OPMETER_ASSIGN(const std::string_view head, input.Peek(4));
    if (head.starts_with("\x1f\x8b")) {
      input = Input(DecodeGzip(std::move(input)));
    } else if (head.starts_with("\x28\xb5\x2f\xfd")) {
      input = Input(DecodeZstd(std::move(input)));
    }
  }
  OPMETER_ASSIGN(const std::string_view head, input.Peek(3));
  if (head.starts_with("\xef\xbb\xbf")) {
    input.Consume(3);
  } else if (head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff")) {
    return Input(DecodeUtf16(std::move(input)));
  }
  return input;
}

}  // namespace

Result<Input> Input::Open(const std::filesystem::path& path) {
  OPMETER_ASSIGN(Descriptor file, path == "-" ? Descriptor(dup(STDIN_FILENO)) : OpenToRead(path));
  return Unwrap(Input(std::make_unique<FileSource>(std::move(file))));
}

Result<Input> Input::FromBytes(std::string bytes) {
  return Unwrap(Input(std::make_unique<MemorySource>(std::move(bytes))));
}

Result<bool> Input::Extend() {
  // Doubling keeps the work linear for callers that scan the window again after each extension.
  return ExtendBy(window().size());
}

Result<bool> Input::ExtendBy(std::size_t more) {
  if (ended_) return false;
  const std::size_t kept = end_ - begin_;
  if (begin_ > 0) std::memmove(buffer_.data(), buffer_.data() + begin_, kept);
  begin_ = 0;
  end_ = kept;
  const std::size_t room = std::max(more, kReadSize);
  if (buffer_.size() < kept + room + kPadding) buffer_.resize(kept + room + kPadding);
  OPMETER_ASSIGN(const std::size_t size, Fill({buffer_.data() + kept, room}));
  end_ += size;
  return size > 0;
}

Result<std::size_t> Input::Take(std::span<char> into) {
  const std::size_t kept = window().copy(into.data(), into.size());
  Consume(kept);
  OPMETER_ASSIGN(const std::size_t size, Fill(into.subspan(kept)));
  offset_ += size;
  return kept + size;
}

Result<std::size_t> Input::Fill(std::span<char> into) {
  std::size_t filled = 0;
  while (!ended_ && into.size() - filled >= kLeastRoom) {
    OPMETER_ASSIGN(const std::size_t size, source_->Read(into.subspan(filled)));
    filled += size;
    ended_ = size == 0;
  }
  return filled;
}

Result<std::string_view> Input::Peek(std::size_t size) {
  while (window().size() < size) {
    // Where the length is known, one step reaches the end, and the window is not copied again.
    const std::uint64_t read = offset_ + window().size();
    const std::size_t step = size_hint() > read ? size_hint() - read : window().size();
    OPMETER_ASSIGN(const bool more, ExtendBy(std::min(step, size - window().size()) + kLeastRoom));
    if (!more) break;
  }
  return window();
}

}  // namespace opmeter
