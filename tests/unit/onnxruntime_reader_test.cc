#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <boost/algorithm/string/replace.hpp>

#include "core/profile/timeline.h"
#include "core/profile/validate.h"
#include "profiles.h"

namespace opmeter::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(OrtReader, AContainerAndItsChildrenCountOnce) {
  const Summary summary = SummaryOf(
      {NodeEvent("inner", "MatMul", 12, 30), NodeEvent("inner", "MatMul", 50, 20),
       NodeEvent("loop", "Loop", 10, 70), NodeEvent("inner", "MatMul", 80, 5), RunEvent(0, 100)});
  EXPECT_EQ(Times(summary), "inner=50/50 loop=20/70 inner=5/5");
  EXPECT_EQ(summary.operators[0].calls, 2);
  EXPECT_EQ(summary.unattributed, std::chrono::microseconds(25));
}

TEST(OrtReader, AnOperatorThatTookNoTimeIsNotInsideTheNext) {
  const auto profile =
      Parse(FileOf({NodeEvent("a", "Sin", 5, 0), NodeEvent("b", "Sin", 5, 9), RunEvent(0, 20)}));
  EXPECT_THAT(profile->operators, testing::Each(testing::Field(&Operator::parent, kNo<OpId>)));
}

TEST(OrtReader, ConcurrentRunsAreToldApartByThread) {
  const Summary second =
      SummaryOf({NodeEvent("a", "Sin", 5, 10, 1), NodeEvent("a", "Sin", 6, 40, 2),
                 RunEvent(1, 50, 2), RunEvent(0, 60, 1)},
                {1});
  EXPECT_EQ(Times(second), "a=40/40");
  EXPECT_THAT(second.warnings, IsEmpty());
}

TEST(OrtReader, ParallelOperatorsOverlap) {
  const Summary summary = SummaryOf(
      {NodeEvent("a", "Sin", 10, 60, 2), NodeEvent("b", "Sin", 30, 50, 3), RunEvent(0, 100)});
  EXPECT_EQ(Times(summary), "a=60/60 b=50/50");
  EXPECT_EQ(summary.unattributed, std::chrono::microseconds(30));
  EXPECT_THAT(Codes(summary.warnings), ElementsAre("operators_overlap"));
}

TEST(OrtReader, PoolThreadsUnderConcurrentRunsAreCalledAGuess) {
  const auto profile =
      Parse(FileOf({NodeEvent("a", "Sin", 10, 5, 3), RunEvent(0, 50, 1), RunEvent(5, 50, 2)}));
  EXPECT_THAT(Codes(profile->warnings), ElementsAre("ambiguous_run"));
}

TEST(OrtReader, NamesAreUnescapedOnlyIfAllOfThemCanBe) {
  const auto names = [](const std::string& other) {
    return Times(SummaryOf(
        {NodeEvent(R"(a\tb)", "Sin", 1, 2), NodeEvent(other, "Sin", 4, 1), RunEvent(0, 9)}));
  };
  EXPECT_EQ(names(R"(say \"hi\")"), "a\tb=2/2 say \"hi\"=1/1");
  EXPECT_EQ(names(R"(say "hi")"), "a\\tb=2/2 say \"hi\"=1/1");
}

TEST(OrtReader, ALostContainerSpoilsOnlyItsOwnRun) {
  std::vector<std::string> events;
  for (const int at : {0, 100, 200}) {
    events.insert(events.end(),
                  {NodeEvent("a", "Sin", at + 11, 5), NodeEvent("b", "Sin", at + 20, 3),
                   NodeEvent("if", "If", at + 10, 20), RunEvent(at, 50)});
  }
  for (const std::size_t kept : {20, 60, 90, 150}) {
    std::vector<std::string> damaged = events;
    damaged[6].resize(kept);
    const Summary summary = SummaryOf(damaged);
    EXPECT_EQ(Times(summary), "if=12/20 a=5/5 b=3/3") << kept;
    EXPECT_EQ(summary.runs.total, 3) << kept;
    EXPECT_THAT(Codes(summary.warnings), ElementsAre("bad_records", "failed_runs")) << kept;
  }
}

TEST(OrtReader, ALastOperatorThatGivesASequenceIsNoFailure) {
  const auto failed = [](const char* type) {
    std::string event = NodeEvent("last", type, 1, 2);
    boost::replace_first(event, R"("output_type_shape" : [{"float":[2]}])",
                         R"("output_type_shape" : [])");
    return SummaryOf({event, RunEvent(0, 9)}).runs.failed;
  };
  EXPECT_EQ(failed("ZipMap"), 0);
  EXPECT_EQ(failed("Reshape"), 1);
}

TEST(OrtReader, ACompiledPartitionIsOneOperatorOfItsProvider) {
  const std::string partition = boost::replace_first_copy(
      NodeEvent("CoreMLExecutionProvider_71_CoreML_71_0_0", "71_CoreML_71_0", 1, 40),
      "CPUExecution", "CoreMLExecution");
  const Summary summary = SummaryOf({partition, NodeEvent("a", "Sin", 42, 2), RunEvent(0, 50)});
  EXPECT_EQ(Times(summary), "CoreMLExecutionProvider_71_CoreML_71_0_0=40/40 a=2/2");
  EXPECT_EQ(summary.operators[0].backend, "CoreML");
  EXPECT_THAT(Codes(summary.warnings), ElementsAre("opaque_partition"));
}

TEST(OrtReader, AnEventPastTheLimitIsRefused) {
  const auto profile = Parse(
      FileOf({RunEvent(0, 9), NodeEvent(std::string(std::size_t{40} << 20, 'x'), "Sin", 1, 2)}));
  EXPECT_THAT(profile.status().message(), HasSubstr("limit of 16 MiB"));
}

void AssertSound(const Result<Profile>& profile) {
  if (!profile.ok()) {
    RC_ASSERT(profile.status().code() != Code::kInternal);
    return;
  }
  RC_ASSERT(Validate(*profile).ok());
  for (const Nanos self : SelfTimes(*profile)) RC_ASSERT(self.count() >= 0);
  RC_ASSERT(Summarise(*profile, {0, {{Grouping::kScope, 5}, {Grouping::kShape, 5}}}).ok());
}

const std::string& AnyFixture() {
  static const std::vector<std::string> kFiles = {
      Fixture("onnxruntime/names_unescaped_1.26.json"),
      Fixture("onnxruntime/parallel_mode_1.26.json"),
      Fixture("onnxruntime/controlflow_loop_if_unnamed_1.26.json.gz")};
  return kFiles[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, kFiles.size()))];
}

std::size_t AnyPlaceIn(const std::string& file) {
  return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, file.size() - 2));
}

TEST(OrtReaderProperty, AnyTruncationIsAnErrorOrSaysSo) {
  EXPECT_TRUE(rc::check([] {
    const std::string& file = AnyFixture();
    const Result<Profile> profile = Parse(file.substr(0, AnyPlaceIn(file)));
    AssertSound(profile);
    if (profile.ok()) RC_ASSERT(profile->warnings.at(0).code == "truncated");
  }));
}

TEST(OrtReaderProperty, AnyDamageGivesAnErrorOrASoundProfile) {
  EXPECT_TRUE(rc::check([] {
    std::string file = AnyFixture();
    for (int i = 0; i < 8; ++i)
      file[AnyPlaceIn(file)] = *rc::gen::elementOf(std::string("{}[]\",\n\\9-\xff"));
    AssertSound(Parse(file));
  }));
}

TEST(OrtReaderProperty, TheScannerAgreesWithTheJsonParser) {
  EXPECT_TRUE(rc::check([] {
    std::vector<std::string> events;
    int now = 0;
    for (int run = *rc::gen::inRange(1, 4); run > 0; --run) {
      const int start = now++;
      for (int op = *rc::gen::inRange(1, 30); op > 0; --op) {
        const auto name =
            *rc::gen::element<std::string>("a", "b/c", R"(q\"{)", "é]", R"(\\)", "x_kernel_time");
        const int duration = *rc::gen::inRange(0, 50);
        events.push_back(NodeEvent(name, *rc::gen::element("Sin", "Cos"), now, duration));
        now += duration + 1;
      }
      events.push_back(RunEvent(start, now++ - start));
    }
    const std::string native = FileOf(events);
    const Summary scanned = *Summarise(*Parse(native), {0});
    const Summary parsed = *Summarise(*Parse(boost::replace_all_copy(native, "\" :", "\":")), {0});
    RC_ASSERT(Times(scanned) == Times(parsed));
    RC_ASSERT(Codes(scanned.warnings) == Codes(parsed.warnings));
    RC_ASSERT(scanned.whole.count() <=
              scanned.latency.mean->count() + std::ssize(scanned.operators));
  }));
}

}  // namespace
}  // namespace opmeter::test
