// Apple's and Android's sinks, against doubles of their systems' calls.
#include "app/sinks/sinks.h"

#include <atomic>

#include "app/recorder/lifetime.h"
#include "calls.h"
#include "recorded.h"

namespace opmeter::test {
namespace {

using Calls = std::vector<std::string>;

class Sinks : public InFolder {
 protected:
  Sinks() { system = {}; }
  ~Sinks() override { recorder::SetSinks({}); }

  // With each id as # and its order of appearance.
  Calls Take() {
    std::vector<std::string> ids;
    for (std::string& call : system.calls) {
      const std::size_t start = call.find(' ') + 1;
      const std::string id = call.substr(start, call.find(' ', start) - start);
      if (id.find_first_not_of("0123456789") != std::string::npos) continue;
      if (std::ranges::count(ids, id) == 0) ids.push_back(id);
      call.replace(start, id.size(),
                   "#" + std::to_string(std::ranges::find(ids, id) - ids.begin()));
    }
    return std::exchange(system.calls, {});
  }

  doubles::System& system = doubles::TheSystem();
  opmeter_tag conv = {"CONV|2D\n", 0};
  opmeter_tag decode = {"decode", 0};
};

TEST_F(Sinks, SignpostsAreNamedByType) {
  recorder::SetSinks({sinks::OpenSignposts()});
  EXPECT_EQ(Take(), Calls{"log org.opmeter Inference"});
  EXPECT_EQ(opmeter_event_begin(&decode, OPMETER_EVENT_DEFAULT, 0, 0), 0U);
  system.is_tracing = true;
  const opmeter_event first = opmeter_event_begin(&decode, OPMETER_EVENT_DEFAULT, 1, 2);
  const opmeter_event second = opmeter_event_begin(&conv, OPMETER_EVENT_OPERATOR, 3, UINT64_MAX);
  opmeter_event_end(first);
  opmeter_event_end(second);
  for (const std::uint16_t type : {4, 16, 32}) opmeter_event_add(&decode, type, 0, 0, 0);
  Calls calls = Take();
  for (std::string& call : calls) {
    if (call.starts_with("event")) call.erase(0, call.find(' ', 6) + 1);
  }
  EXPECT_EQ(calls, (Calls{"begin #0 default: %{public}s decode@1/2",
                          "begin #1 operator invoke: %{public}s CONV_2D_@3/18446744073709551615",
                          "end #0 default: %{public}s decode@1/2",
                          "end #1 operator invoke: %{public}s CONV_2D_@3/18446744073709551615",
                          "delegate operator invoke: %{public}s took %llu ns decode@0/0 0",
                          "runtime instrumentation: %{public}s took %llu ns decode@0/0 0",
                          "unknown: %{public}s took %llu ns decode@0/0 0"}));
}

TEST_F(Sinks, ASystemTooOldForSignpostsGetsNone) {
  system.is_new_enough = false;
  EXPECT_EQ(sinks::OpenSignposts(), nullptr);
  EXPECT_EQ(Take(), Calls{});
}

TEST_F(Sinks, AtraceIsBalancedThoughItStartsAndStopsInMidEvent) {
  recorder::SetSinks({sinks::OpenAtrace()});
  Start();
  {
    const Scope before_the_start(decode);
    system.is_tracing = true;
    const Scope past_the_stop(conv, OPMETER_EVENT_OPERATOR, 1, 0);
    opmeter_event_end(opmeter_event_begin(&decode, OPMETER_EVENT_DEFAULT, 5, 6));
    opmeter_event_add(&conv, OPMETER_EVENT_DELEGATE_PROFILED_OPERATOR, 0, 2, 0);
    system.is_tracing = false;
  }
  EXPECT_EQ(Take(), (Calls{"begin CONV_2D_@1/0", "start #0 decode@5/6", "finish #0 decode@5/6",
                           "begin CONV_2D_@2/0", "opmeter duration ns = 0", "end", "end"}));
  EXPECT_EQ(Read().kept.size(), 4U);
}

TEST_F(Sinks, ThreadsReachASinkAtOnce) {
  static std::atomic<int> open;
  static std::atomic<int> begun;
  static constexpr sinks::Sink kSink{[] { return true; },
                                     [](const sinks::Interval&) { ++open, ++begun; },
                                     [](const sinks::Interval&) { --open; }, nullptr};
  recorder::SetSinks({&kSink});
  OnThreads(4, [&](int) {
    for (int i = 0; i < 1000; ++i) const Scope scope(decode);
  });
  EXPECT_EQ(std::pair(begun.load(), open.load()), std::pair(4000, 0));
}

TEST_F(Sinks, NoneIsChosenUnlessOneIsAskedFor) {
  EXPECT_FALSE(sinks::IsPropertySet("debug.tflite.trace"));
  system.trace_property = "1";
  EXPECT_TRUE(sinks::IsPropertySet("debug.tflite.trace"));
  unsetenv("OPMETER_TRACE");
  EXPECT_EQ(sinks::Choose()[0], nullptr);
  setenv("debug.tflite.trace", "usdt", 1);
  EXPECT_EQ(sinks::Choose()[0], sinks::OpenUsdt());
  setenv("OPMETER_TRACE", "0", 1);
  EXPECT_EQ(sinks::Choose()[0], nullptr);
}

}  // namespace
}  // namespace opmeter::test
