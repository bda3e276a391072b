// What must hold for every reader, tried on every profile among the fixtures.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <filesystem>

#include "formats/opm/opm.h"
#include "profiles.h"
#include "report/json.h"
#include "report/terminal.h"

namespace opmeter::test {
namespace {

// The content of the format's fixtures that are whole profiles.
std::vector<std::string> SamplesOf(std::string_view format) {
  constexpr std::size_t kLargest = 100'000;
  std::vector<std::string> samples;
  for (const auto& file :
       std::filesystem::recursive_directory_iterator(std::filesystem::path(FIXTURES) / format)) {
    if (!file.is_regular_file()) continue;
    std::string content = Fixture(file.path().lexically_relative(FIXTURES));
    if (content.size() > kLargest) continue;
    const Result<Profile> profile = Parse(content);
    if (profile.ok() && profile->part != Part::kCompanion) samples.push_back(std::move(content));
  }
  std::ranges::sort(samples);
  return samples;
}

void AssertErrorOrReport(const std::string& content) {
  const Result<Profile> profile = Parse(content);
  RC_ASSERT(profile.status().code() != Code::kInternal);
  if (!profile.ok() || profile->part == Part::kCompanion) return;
  const Result<Summary> summary = Summarise(
      *profile, {0, {{Grouping::kOperator, 5}, {Grouping::kFamily, 5}, {Grouping::kShape, 5}}});
  if (!summary.ok()) return;
  for (const OperatorSummary& op : summary->operators) RC_ASSERT(op.self.count() >= 0);
  RC_ASSERT(!RenderText({&*summary, 1}, {}).empty());
}

std::size_t Below(std::size_t count) {
  return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, count));
}

class EveryFormat : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { ASSERT_FALSE(samples.empty()); }
  std::vector<std::string> samples = SamplesOf(GetParam());
};

TEST_P(EveryFormat, AnyTruncationGivesAReportOrAnError) {
  EXPECT_TRUE(rc::check([&] {
    const std::string& sample = samples[Below(samples.size())];
    AssertErrorOrReport(sample.substr(0, Below(sample.size())));
  }));
}

TEST_P(EveryFormat, AnyDamageGivesAReportOrAnError) {
  EXPECT_TRUE(rc::check([&] {
    std::string sample = samples[Below(samples.size())];
    for (std::size_t i = Below(6); i < 6; ++i) {
      const auto junk = *rc::gen::element<std::string>("\n", ",", "\"", "-", "e300",
                                                       "99999999999999999999", "nan", "\xff", "");
      sample.replace(Below(sample.size()), 1, junk);
    }
    AssertErrorOrReport(sample);
  }));
}

TEST_P(EveryFormat, SavingLosesNothing) {
  for (const std::string& sample : samples) {
    const Profile profile = *Parse(sample);
    std::string saved;
    ASSERT_TRUE(opm::Write({&profile, 1}, [&](std::string_view bytes) {
                  saved += bytes;
                  return Status();
                }).ok());
    const Profile loaded = *Parse(saved);
    EXPECT_EQ(RenderJson(std::vector{*Summarise(loaded, {})}),
              RenderJson(std::vector{*Summarise(profile, {})}));
    EXPECT_EQ(loaded.step_stats.size(), profile.step_stats.size());
  }
}

INSTANTIATE_TEST_SUITE_P(Formats, EveryFormat,
                         testing::Values("chrome", "executorch", "kineto", "onnxruntime",
                                         "openvino", "tensorflow", "tensorrt", "tflite", "xspace"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace opmeter::test
