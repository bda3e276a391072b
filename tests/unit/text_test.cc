#include "report/text.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "profiles.h"
#include "report/compare/render.h"
#include "report/findings.h"
#include "report/units.h"

namespace opmeter {
namespace {

TEST(Text, WhatATerminalWouldActOnIsSpeltOut) {
  EXPECT_EQ(Printable("a\x1b[2J\r\n\t\x7f"), R"(a\x1b[2J\x0d\n\t\x7f)");
  EXPECT_EQ(Printable("\xc2\x9b \x9b 卷é"), R"(\u009b \x9b 卷é)");
  EXPECT_EQ(Printable(std::string{'\xe2', '\x80', '\xae'}), R"(\u202e)");
}

TEST(Text, WideCharactersTakeTwoColumns) {
  EXPECT_EQ(Width("卷积/é"), 6);
  EXPECT_EQ(KeepEnd("卷积卷积", 6), "…卷积");
  EXPECT_EQ(Padded("卷积卷积", 6), "卷积… ");
}

TEST(Text, WrappingEndsWithWhatWasLeftOut) {
  const std::vector<std::string> items = {"alpha", "beta", "gamma", "delta", "epsilon", "zeta"};
  EXPECT_EQ(Wrap("x ", items, ", ", 26, 2), "x alpha, beta, gamma\n  delta, epsilon, zeta\n");
  EXPECT_EQ(Wrap("x ", items, ", ", 22, 1), "x alpha, beta, +4 more\n");
}

TEST(Text, FindingsPastTheThirdGetOneLineEach) {
  Summary summary;
  for (const char* name : {"First", "Second", "Third", "Fourth\x1b"}) {
    summary.findings.push_back(
        {"a_code", name + std::string(" finding, ") + std::string(70, 'x'), "A step."});
  }
  const std::string text = RenderFindings(summary, {}, {});
  EXPECT_THAT(text, testing::ContainsRegex("Fourth.x1b finding, x+…\n +→ --html and --json"));
  EXPECT_THAT(text, testing::Not(testing::HasSubstr("a_code")));
}

TEST(Text, TuneSaysWhenOnePhaseRuledASettingOut) {
  Tuning tuning{.source = test::SourceOf("onnxruntime")};
  tuning.trials.push_back({.change = {"threads", "1"}, .ratios = {{0.8}, {1.2}}});
  EXPECT_THAT(RenderText(tuning, {}), testing::Not(testing::HasSubstr("not kept")));
  tuning.trials[0].trades_phases = true;
  EXPECT_THAT(RenderText(tuning, {}), testing::HasSubstr("not kept: one phase gains"));
}

TEST(TextProperty, AnyBytesFitTheirColumnsAndHoldNoControls) {
  EXPECT_TRUE(rc::check([](const std::string& bytes) {
    const auto width = *rc::gen::inRange<std::size_t>(0, 40);
    const std::string text = Printable(bytes);
    RC_ASSERT(std::ranges::none_of(text, [](unsigned char c) { return c < 0x20 || c == 0x7f; }));
    RC_ASSERT(Width(KeepEnd(text, width)) <= width);
    RC_ASSERT(Width(Padded(text, width)) == width);
  }));
}

TEST(Units, ThreeDigitsRoundIntoTheNextUnit) {
  EXPECT_EQ(FormatTime(Nanos(7)), "7 ns");
  EXPECT_EQ(FormatTime(Nanos(1200)), "1.20 µs");
  EXPECT_EQ(FormatTime(Nanos(99'960)), "100 µs");
  EXPECT_EQ(FormatTime(Nanos(999'600)), "1.00 ms");
  EXPECT_EQ(FormatTime(std::chrono::seconds(1234)), "1234 s");
  EXPECT_EQ(FormatShare(0.9999), "99.9%");
}

}  // namespace
}  // namespace opmeter
