#include "core/io/decoders.h"

#define ZLIB_CONST
#include <fmt/format.h>
#include <iconv.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <cerrno>

namespace opmeter {
namespace {

constexpr std::uint64_t kFreeOutput = std::uint64_t{256} << 20;
constexpr std::uint64_t kMaxRatio = 1000;
constexpr std::size_t kMaxStep = std::size_t{1} << 30;  // zlib counts in 32 bits.

// Feeds a codec until it gives something.
class Decoder : public ByteSource {
 public:
  explicit Decoder(Input input) : input_(std::move(input)) {}
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  Result<std::size_t> Read(std::span<char> into) final {
    into = into.first(std::min(into.size(), kMaxStep));
    while (true) {
      OPMETER_ASSIGN(const Step step, Decode(input_.window(), into));
      input_.Consume(step.consumed);
      produced_ += step.produced;
      if (step.consumed > 0 || step.produced > 0) whole_ = step.whole;
      if (produced_ > kFreeOutput && produced_ / kMaxRatio > input_.offset()) {
        return TooLarge(fmt::format(
            "it unpacks to more than {} times its size, which no real profile does", kMaxRatio));
      }
      if (step.produced > 0) return step.produced;
      if (step.consumed > 0) continue;
      OPMETER_ASSIGN(const bool more, input_.Extend());
      if (!more) return std::size_t{0};
    }
  }

  bool cut_short() const final { return !whole_ || input_.cut_short(); }

 protected:
  struct Step {
    std::size_t consumed;
    std::size_t produced;
    bool whole;  // The stream may end here.
  };
  virtual Result<Step> Decode(std::string_view from, std::span<char> into) = 0;

 private:
  Input input_;
  std::uint64_t produced_ = 0;
  bool whole_ = false;
};

class Gzip final : public Decoder {
 public:
  explicit Gzip(Input input) : Decoder(std::move(input)) {
    constexpr int kExpectGzipHeader = 16;
    OPMETER_INVARIANT(inflateInit2(&stream_, MAX_WBITS + kExpectGzipHeader) == Z_OK);
  }
  ~Gzip() override { inflateEnd(&stream_); }

 private:
  Result<Step> Decode(std::string_view from, std::span<char> into) override {
    stream_.next_in = reinterpret_cast<const Bytef*>(from.data());
    stream_.avail_in = static_cast<uInt>(from.size());
    stream_.next_out = reinterpret_cast<Bytef*>(into.data());
    stream_.avail_out = static_cast<uInt>(into.size());
    const int code = inflate(&stream_, Z_NO_FLUSH);
    if (code != Z_OK && code != Z_BUF_ERROR && code != Z_STREAM_END) {
      return BadInput(fmt::format("its gzip data is damaged ({})",
                                  stream_.msg != nullptr ? stream_.msg : zError(code)));
    }
    const Step step{from.size() - stream_.avail_in, into.size() - stream_.avail_out,
                    code == Z_STREAM_END};
    if (step.whole) inflateReset(&stream_);
    return step;
  }

  z_stream stream_{};
};

class Zstd final : public Decoder {
 public:
  using Decoder::Decoder;
  ~Zstd() override { ZSTD_freeDCtx(context_); }

 private:
  Result<Step> Decode(std::string_view from, std::span<char> into) override {
    ZSTD_inBuffer in{from.data(), from.size(), 0};
    ZSTD_outBuffer out{into.data(), into.size(), 0};
    const std::size_t code = ZSTD_decompressStream(context_, &out, &in);
    if (ZSTD_isError(code) != 0) {
      return BadInput(fmt::format("its zstd data is damaged ({})", ZSTD_getErrorName(code)));
    }
    return Step{in.pos, out.pos, code == 0};
  }

  ZSTD_DCtx* context_ = ZSTD_createDCtx();
};

class Utf16 final : public Decoder {
 public:
  using Decoder::Decoder;
  ~Utf16() override { iconv_close(converter_); }

 private:
  Result<Step> Decode(std::string_view from, std::span<char> into) override {
    char* in = const_cast<char*>(from.data());
    char* out = into.data();
    std::size_t in_left = from.size();
    std::size_t out_left = into.size();
    if (iconv(converter_, &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1) &&
        errno != E2BIG && errno != EINVAL) {
      return BadInput("it starts as UTF-16 text, but is not valid UTF-16; save it as UTF-8");
    }
    return Step{from.size() - in_left, into.size() - out_left, true};
  }

  iconv_t converter_ = iconv_open("UTF-8", "UTF-16");
};

}  // namespace

std::unique_ptr<ByteSource> DecodeGzip(Input packed) {
  return std::make_unique<Gzip>(std::move(packed));
}

std::unique_ptr<ByteSource> DecodeZstd(Input packed) {
  return std::make_unique<Zstd>(std::move(packed));
}

std::unique_ptr<ByteSource> DecodeUtf16(Input text) {
  return std::make_unique<Utf16>(std::move(text));
}

}  // namespace opmeter
