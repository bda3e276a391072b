#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <boost/algorithm/string/replace.hpp>

#include "formats/trace_json/event_stream.h"
#include "formats/trace_json/flat_event.h"
#include "profiles.h"

namespace opmeter::test {
namespace {

using trace_json::Event;

std::string AnyObject(int depth);

std::string AnyValue(int depth) {
  if (depth > 0 && *rc::gen::resize(100, rc::gen::inRange(0, 12)) == 0) return AnyObject(depth - 1);
  return *rc::gen::element<std::string>(R"("X")", R"("")", R"("aten::add")", R"("a: {b}, [c]")",
                                        R"("say \"ts\": 1")", R"("\\")", "7", "12.5", "-3", "1e3",
                                        "null", "[]", "[[1, 3], []]", R"(["", "[1]"])",
                                        R"([{"ts": 9}])", '"' + std::string(70, 'x') + '"');
}

std::string AnyObject(int depth) {
  const auto space = [] { return *rc::gen::element<std::string>("", "", "", " ", "\n    "); };
  std::vector<std::string> members;
  for (const std::string key : {"ph", "cat", "name", "pid", "tid", "ts", "dur", "args", "op_name",
                                "correlation", "Input Dims"}) {
    if (*rc::gen::resize(100, rc::gen::inRange(0, 4)) == 0) continue;
    const std::string value = key == "args" && depth > 0 ? AnyObject(depth - 1) : AnyValue(depth);
    const auto place = *rc::gen::resize(100, rc::gen::inRange<int>(0, std::ssize(members) + 1));
    members.insert(members.begin() + place,
                   fmt::format("{}\"{}\":{}{}{}", space(), key, space(), value, space()));
  }
  return fmt::format("{{{}}}", fmt::join(members, ","));
}

std::string Scanned(auto scanner, const std::string& json) {
  const std::string padded = json + std::string(Input::kPadding, '}');
  Event event;
  const trace_json::Scan scan = scanner(std::string_view(padded).substr(0, json.size()), event);
  const auto fields = {event.phase,      event.category,    event.name,      event.process,
                       event.thread,     event.start,       event.duration,  event.arguments,
                       event.given_name, event.correlation, event.input_dims};
  return fmt::format("{} {} {}", static_cast<int>(scan.outcome), scan.length,
                     fmt::join(fields, "|"));
}

TEST(TraceJsonProperty, SkimmingAgreesWithScanning) {
  EXPECT_TRUE(rc::check([] {
    for (int i = 0; i < 20; ++i) {
      std::string json = AnyObject(1) + ",{}";
      if (i % 4 == 0)
        json.resize(*rc::gen::resize(100, rc::gen::inRange<int>(1, std::ssize(json))));
      RC_ASSERT(Scanned(trace_json::SkimEvent, json) == Scanned(trace_json::ScanEvent, json));
    }
  }));
}

// Traces of many blocks, whose events are numbered by their "ts".
class LongTrace : public testing::Test {
 protected:
  static constexpr int kEvents = 20'000;

  static std::string Trace(std::string_view name, std::string_view arguments) {
    std::vector<std::string> events(kEvents);
    for (int i = 0; i < kEvents; ++i)
      events[i] = fmt::format(R"({{"ph":"X","name":"{}","ts":{},"args":{}}})", name, i, arguments);
    return FileOf(events);
  }

  // The numbers that do not follow on from the one before.
  std::vector<int> Gaps(std::string trace) {
    Input input = *Input::FromBytes(std::move(trace));
    std::vector<int> gaps;
    losses = *trace_json::ReadEvents(input, trace_json::SkimEvent, [&](const Event& event) {
      const int number = std::stoi(std::string(event.start));
      if (std::exchange(last, number) + 1 != number) gaps.push_back(number);
      return true;
    });
    return gaps;
  }

  int last = -1;
  trace_json::Losses losses;
};

TEST_F(LongTrace, ArgumentsThatLookLikeEventsDoNotMisleadTheCut) {
  EXPECT_THAT(Gaps(Trace("a", R"({"inner":[{"ph":"X","ts":0},{"ph":"X","ts":0}]})")),
              testing::IsEmpty());
  EXPECT_EQ(last, kEvents - 1);
  EXPECT_EQ(losses.damaged, 0);
  EXPECT_FALSE(losses.cut_short);
}

TEST_F(LongTrace, DamageInAnyBlockCostsOneEvent) {
  std::string trace = Trace("name", "{}");
  for (const int number : {10, 6000, 12'345})
    boost::replace_first(trace, fmt::format("\"ts\":{},", number), "\"ts\":1 2,");
  EXPECT_THAT(Gaps(trace), testing::ElementsAre(11, 6001, 12'346));
  EXPECT_EQ(losses.damaged, 3);
}

TEST_F(LongTrace, ASecondTraceIsNotRead) {
  const std::string trace = Trace("a", "{}");
  EXPECT_THAT(Gaps(trace + trace), testing::IsEmpty());
  EXPECT_TRUE(losses.more_events);
  EXPECT_EQ(losses.end, trace.size() - 2);
}

TEST_F(LongTrace, AnEventMayBeLongerThanABlock) {
  std::string trace = Trace("a", "{}");
  boost::replace_first(trace, R"("a","ts":9000,)",
                       fmt::format(R"("{}","ts":9000,)", std::string(std::size_t{1} << 20, '{')));
  EXPECT_THAT(Gaps(trace), testing::IsEmpty());
  EXPECT_EQ(last, kEvents - 1);
}

}  // namespace
}  // namespace opmeter::test
