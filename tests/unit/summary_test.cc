#include <gmock/gmock.h>

#include "core/profile/merge.h"
#include "core/profile/validate.h"
#include "profiles.h"

namespace opmeter::test {
namespace {

using testing::ElementsAre;

std::vector<std::string> Rows(const Breakdown& table) {
  std::vector<std::string> rows;
  rows.reserve(table.rows.size());
  for (const Group& row : table.rows) {
    rows.push_back(
        fmt::format("{}{} {}", std::string(row.depth, '>'), row.label, row.time.count() / 1000));
  }
  return rows;
}

TEST(Summary, TheFirstOfSeveralRunsIsWarmUp) {
  const std::vector<std::string> events = {NodeEvent("a", "Sin", 1, 90), RunEvent(0, 99),
                                           NodeEvent("a", "Sin", 101, 10), RunEvent(100, 20)};
  const Summary summary = SummaryOf(events, {});
  EXPECT_EQ(Times(summary), "a=10/10");
  EXPECT_EQ(summary.latency.first->count(), 99'000);
  EXPECT_EQ(summary.latency.mean->count(), 20'000);
  EXPECT_EQ(Times(SummaryOf(events, {0})), "a=50/50");
  EXPECT_EQ(Summarise(*Parse(FileOf(events)), {2}).status().message(),
            "--warmup 2 leaves none of the profile's 2 runs");
}

TEST(Summary, TheOnlyWholeRunIsNotSpentOnWarmUp) {
  const Summary summary =
      SummaryOf({NodeEvent("a", "Sin", 1, 5), NodeEvent("b", "Sin", 7, 2), RunEvent(0, 10),
                 NodeEvent("a", "Sin", 21, 1), RunEvent(20, 5)},
                {});
  EXPECT_EQ(Times(summary), "a=5/5 b=2/2");
}

TEST(Summary, WithNoRunMarksTheLatencyIsUnknown) {
  const Summary summary = SummaryOf({NodeEvent("a", "Sin", 1, 5)});
  EXPECT_EQ(summary.runs.used, 1);
  EXPECT_FALSE(summary.latency.mean);
  EXPECT_FALSE(summary.unattributed);
}

TEST(Summary, ScopesFormATreeOfTheLargest) {
  const std::vector<std::string> events = {
      NodeEvent("/net/body/0/conv/Conv", "Conv", 1, 40),
      NodeEvent("/net/body/1/Conv", "Conv", 50, 20), NodeEvent("/net/body/1/Add", "Add", 75, 5),
      NodeEvent("Softmax", "Softmax", 90, 2), RunEvent(0, 100)};
  EXPECT_THAT(
      Rows(SummaryOf(events, {0, {{Grouping::kScope, 9}}}).tables[0]),
      ElementsAre("/net/body 65", ">/net/body/0/conv 40", ">/net/body/1 25", "(top level) 2"));
  const Breakdown two = SummaryOf(events, {0, {{Grouping::kScope, 2}}}).tables[0];
  EXPECT_THAT(Rows(two), ElementsAre("/net/body 65", ">/net/body/0/conv 40"));
  EXPECT_EQ(two.others.time.count(), 2000);
}

TEST(Summary, AnOperatorsTimeIsSplitBetweenItsShapes) {
  const Summary summary = SummaryOf({NodeEvent("a", "Sin", 1, 20, 1, "[1,8]"), RunEvent(0, 30),
                                     NodeEvent("a", "Sin", 41, 60, 1, "[3,8]"), RunEvent(40, 70)},
                                    {0, {{Grouping::kShape, 9}}});
  EXPECT_THAT(Rows(summary.tables[0]), ElementsAre("Sin 3x8 30", "Sin 1x8 10"));
  EXPECT_THAT(Codes(summary.warnings), ElementsAre("mixed_shapes"));
}

TEST(Merge, RunsOfOtherShapesStayApart) {
  const auto run = [](const char* shape) {
    return *Parse(FileOf({NodeEvent("a", "Sin", 2, 3, 1, shape), RunEvent(0, 9)}));
  };
  EXPECT_TRUE(SameGraph(run("[1]"), run("[1]")));
  EXPECT_FALSE(SameGraph(run("[1]"), run("[8]")));
}

TEST(Merge, RunsJoinTheOperatorsThatTheyShare) {
  const auto run = [](const char* inner, int duration) {
    return *Parse(FileOf(
        {NodeEvent(inner, "Sin", 2, duration), NodeEvent("if", "If", 1, 50), RunEvent(0, 60)}));
  };
  Profile profile = run("then", 10);
  ASSERT_TRUE(SameGraph(profile, run("else", 1)));
  AppendRuns(profile, run("else", 30));
  AppendRuns(profile, run("then", 26));
  ASSERT_TRUE(Validate(profile).ok());
  EXPECT_EQ(Times(*Summarise(profile, {0})), "if=28/50 then=12/12 else=10/10");
}

}  // namespace
}  // namespace opmeter::test
