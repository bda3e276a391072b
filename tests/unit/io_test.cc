#include <gmock/gmock.h>
#include <zstd.h>

#include <fstream>

#include "core/io/atomic_file.h"
#include "core/io/input.h"
#include "core/io/subprocess.h"
#include "core/io/temp_dir.h"

namespace opmeter {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

std::string Compress(const std::string& text) {
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1));
  return packed;
}

std::string Whole(Input input) { return std::string(*input.Peek(std::string::npos)); }

TEST(Input, TextWithAMarkBecomesUtf8) {
  EXPECT_EQ(Whole(*Input::FromBytes("\xef\xbb\xbf[é")), "[é");
  EXPECT_EQ(Whole(*Input::FromBytes("\xff\xfe[\0\xe9\0"s)), "[é");
  EXPECT_EQ(Whole(*Input::FromBytes(Compress("\xfe\xff\0[\0\xe9"s))), "[é");
}

TEST(Input, JoinedStreamsReadAsOneAcrossWindows) {
  std::string text;
  for (int i = 0; i < 200'000; ++i) text += std::to_string(i);
  Input input = *Input::FromBytes(Compress(text) + Compress("end"));
  std::string seen;
  do {
    seen += input.window();
    input.Consume(input.window().size());
  } while (*input.Extend());
  EXPECT_TRUE(seen == text + "end");
  EXPECT_FALSE(input.cut_short());
}

TEST(Input, ABombIsRefused) {
  const std::string frame = Compress(std::string(std::size_t{16} << 20, ' '));
  std::string bomb;
  for (int i = 0; i < 64; ++i) bomb += frame;
  Input input = *Input::FromBytes(bomb);
  Result<bool> more = true;
  while (more.ok() && *more) {
    input.Consume(input.window().size());
    more = input.Extend();
  }
  EXPECT_EQ(more.status().code(), Code::kTooLarge);
}

TEST(AtomicFile, TheOldContentStaysUntilCommit) {
  const TempDir folder = *TempDir::Create();
  const fs::path path = folder.path() / "file";
  std::ofstream(path) << "old";
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_TRUE(AtomicFile::Create(path)->Write("abandoned").ok());
  EXPECT_EQ(std::ranges::distance(fs::directory_iterator(folder.path())), 1);

  fs::create_symlink(path, folder.path() / "link");
  AtomicFile file = *AtomicFile::Create(folder.path() / "link");
  ASSERT_TRUE(file.Write("newer").ok());
  EXPECT_EQ(Whole(*Input::Open(path)), "old");
  ASSERT_TRUE(file.Commit().ok());
  EXPECT_EQ(Whole(*Input::Open(path)), "newer");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST(Subprocess, ArgumentsReachTheProgramAsTheyAre) {
  EXPECT_EQ(*CaptureOutput({"echo", "$HOME; `x`"}), "$HOME; `x`\n");
  EXPECT_EQ(CaptureOutput({"no-such-program"}).status().code(), Code::kNotFound);
}

}  // namespace
}  // namespace opmeter
