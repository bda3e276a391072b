#include <numeric>
#include <random>

#include "recorded.h"
#include "recorder/lifetime.h"
#include "recorder/runs.h"
#include "telemetry/model_facts.h"

namespace opmeter::test {
namespace {

class Sessions : public InFolder {
 protected:
  static OwnedSession Open(const std::string& path) {
    opmeter_session* session = nullptr;
    const opmeter_session_options options = opmeter_session_defaults(path.c_str());
    EXPECT_EQ(Message(opmeter_session_open("own", &options, &session)), "");
    return OwnedSession(session);
  }

  // Timed, and failed.
  static std::pair<std::uint64_t, std::uint64_t> CountRuns(const Contents& contents) {
    std::pair<std::uint64_t, std::uint64_t> counts;
    for (const wire::Series& series : contents.series) {
      counts.first = std::accumulate(series.buckets.begin(), series.buckets.end(), counts.first);
      counts.second += series.failed;
    }
    return counts;
  }
};

TEST_F(Sessions, EveryRunIsCountedWhateverTheThreadsShapesAndModels) {
  Start();
  const OwnedSession shared = Open("shared");
  OnThreads(8, [&](int thread) {
    const OwnedSession own = Open("model " + std::to_string(thread));
    for (int i = 0; i < 2000; ++i) {
      RunScope run(i % 2 == 0 ? shared.get() : own.get(), std::to_string(i % 100).c_str());
      if (i % 100 == 7) run.End(OwnedStatus(OPMETER_ERROR(OPMETER_FAILED, "no")).get());
    }
  });
  const Contents contents = Read();
  EXPECT_EQ(CountRuns(contents), std::pair(15'840UL, 160UL));
  // Each is counted as an error, and as a run that failed.
  EXPECT_EQ(TotalsOf(contents, "FAILED").calls, 2 * 160U);
}

TEST_F(Sessions, UnnamedModelsStayApartAndEachGetsShapes) {
  Start();
  const std::array sessions = {Open(""), Open("")};
  for (const OwnedSession& session : sessions) {
    for (int width = 0; width < 100; ++width)
      const RunScope run(session.get(), std::to_string(width).c_str());
  }
  std::array<int, 2> shapes{};
  for (const wire::Row& row : Read().rows) {
    if (row.kind == wire::Kind::kRun && row.text.size > 0) ++shapes.at(row.model - 2);
  }
  EXPECT_EQ(shapes, (std::array{8, 4}));
}

TEST_F(Sessions, TheWallClockIsFollowedOverASleep) {
  constexpr std::int64_t kHour = 3'600'000'000'000;
  Start();
  recorder::Current()->header->start_unix_ns -= kHour;
  const OwnedSession session = Open("m");
  RunScope(session.get()).End(nullptr);
  EXPECT_NEAR(Read().models[2].kept[0].clock_step_ns, kHour, kHour / 100.0);
}

TEST_F(Sessions, AnExceptionFailsARunAndAnotherThreadMayEndOne) {
  Start();
  const OwnedSession session = Open("m");
  const auto fail = [&] {
    const RunScope run(session.get());
    ThrowIfError(OPMETER_ERROR(OPMETER_BAD_INPUT, "thrown"));
  };
  EXPECT_THROW(fail(), Exception);
  opmeter_run run;
  opmeter_run_begin(session.get(), nullptr, &run);
  OnThreads(1, [&](int) { opmeter_run_end(&run, nullptr); });
  opmeter_run_end(&run, nullptr);
  opmeter_tag tag = {"later", 0};
  opmeter_event_add(&tag, OPMETER_EVENT_OPERATOR, 1, 0, 0);
  const Contents contents = Read();
  EXPECT_EQ(CountRuns(contents), std::pair(1UL, 1UL));
  EXPECT_EQ(std::ranges::count(contents.rows, wire::Kind::kOperator, &wire::Row::kind),
            std::ssize(contents.models));
}

TEST_F(Sessions, AnOperatorsSelfTimeLeavesOutThoseInIt) {
  Start();
  const OwnedSession session = Open("m");
  opmeter_tag loop = {"WHILE", 0};
  opmeter_tag add = {"ADD", 0};
  for (int i = 0; i < 3; ++i) {
    const RunScope run(session.get());
    const Scope outer(loop, OPMETER_EVENT_OPERATOR);
    for (int j = 0; j < 5; ++j) const Scope inner(add, OPMETER_EVENT_OPERATOR);
  }
  const Contents contents = Read();
  EXPECT_EQ(TotalsOf(contents, "WHILE").self_ticks + TotalsOf(contents, "ADD").ticks,
            TotalsOf(contents, "WHILE").ticks);
  EXPECT_EQ(std::pair(contents.models[2].detail[0].runs, contents.models[2].detail[1].runs),
            std::pair(2UL, 1UL));
}

TEST_F(Sessions, TheSlowestUnsampledRunsAreKeptWhole) {
  Start();
  const OwnedSession session = Open("m");
  opmeter_session_created(session.get(), nullptr);
  opmeter_tag step = {"step", 0};
  for (std::uint64_t i = 1; i < 1000; ++i) {
    const recorder::OpenedRun run =
        recorder::BeginRun(*recorder::Current(), {.model = 2, .number = i, .sampled = i == 30});
    for (int j = 0; j < 250; ++j) opmeter_event_add(&step, OPMETER_EVENT_OPERATOR, 1, i, j);
    recorder::EndRun(run, i % 10 == 0 && i <= 50 ? 1000 * i : 10, nullptr);
  }
  const Contents contents = Read();
  for (const std::uint64_t number : {10, 20, 30, 40, 50}) {
    const auto count = std::ranges::count(contents.kept, number, [&](const opr::Kept& one) {
      return NameOf(contents, one.record) == "step" ? one.record.metadata1 : 0;
    });
    EXPECT_EQ(count, number == 30 ? 0 : 250) << number;
  }
}

TEST_F(Sessions, ALongLivedSessionStaysListedAmongBriefOnes) {
  Start();
  const OwnedSession kept = Open("kept");
  opmeter_session_created(kept.get(), nullptr);
  for (int i = 0; i < 100; ++i) opmeter_session_created(Open("brief").get(), nullptr);
  const Contents contents = Read();
  EXPECT_EQ(contents.sessions.front().id, opmeter_session_id(kept.get()));
  EXPECT_EQ(contents.header.sessions, 101U);
  EXPECT_EQ(contents.models[4].key, 0U);
}

TEST(ModelFacts, AnyDamageToAModelIsHarmless) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (const auto& entry : fs::recursive_directory_iterator(FIXTURES)) {
    if (entry.path().extension() != ".onnx" && entry.path().extension() != ".tflite") continue;
    const std::string whole = BytesOf(entry.path());
    telemetry::ModelFacts clean;
    ReadModelFacts(whole, clean);
    EXPECT_GT(clean.info.ir_version, 0) << entry.path();
    for (int trial = 0; trial < 300; ++trial) {
      std::vector<char> bytes(
          whole.begin(),
          whole.begin() +
              static_cast<std::ptrdiff_t>(whole.size() - (trial % 2) * (random() % whole.size())));
      for (int i = 0; i < 8; ++i)
        bytes[random() % std::min<std::size_t>(bytes.size(), 300)] = static_cast<char>(random());
      telemetry::ModelFacts facts;
      ReadModelFacts({bytes.data(), bytes.size()}, facts);
      ASSERT_LE(std::string_view(facts.info.graph_name).size(), bytes.size());
    }
  }
}

}  // namespace
}  // namespace opmeter::test
