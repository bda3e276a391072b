#include <random>

#include "app/recorder/lifetime.h"
#include "app/recorder/names.h"
#include "app/recorder/runs.h"
#include "app/recorder/tallies.h"
#include "app/telemetry/model_facts.h"
#include "recorded.h"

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
    for (const opr::Series& series : contents.series) {
      for (const auto& [bucket, count] : series.buckets) counts.first += count;
      counts.second += series.sums.failed;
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
  EXPECT_EQ(shapes, (std::array{100, 100}));
}

TEST_F(Sessions, AnyNumberOfShapesFitsAndALateCommonOneGetsItsOwnRow) {
  Start();
  const OwnedSession session = Open("m");
  const auto run_all = [&](int first, int end) {
    for (int i = first; i < end; ++i) {
      const std::string rare = std::to_string(i % 300) + "x7, " + std::to_string(i);
      const RunScope run(session.get(), i > 20'000 && i % 10 == 0 ? "9x9" : rare.c_str());
    }
  };
  run_all(0, 30'000);
  const std::uint64_t size = fs::file_size(file);
  run_all(30'000, 60'000);
  const Contents contents = Read();
  EXPECT_EQ(CountRuns(contents).first, 60'000U);
  EXPECT_LE(contents.series.size(), 3 + 512 + 256 + 64U);
  EXPECT_LE(fs::file_size(file), 2 * size);
  EXPECT_GT(TotalsOf(contents, "9x9").calls, 3900U);
  for (const wire::Row& row : contents.rows) {
    EXPECT_TRUE(row.scope != wire::Scope::kOverflow || row.totals[0].calls == 0);
  }
}

TEST_F(Sessions, ASlowRunKeepsItsExactShapeInASizeClass) {
  Start();
  const OwnedSession session = Open("m");
  opmeter_session_created(session.get(), nullptr);
  for (std::uint64_t i = 1; i < 2000; ++i) {
    const std::string shape = "1x" + std::to_string(i);
    recorder::OpenedRun run =
        recorder::BeginRun(*recorder::Current(), {2, shape, wire::ClassesOf(shape), 1, i});
    EXPECT_EQ(recorder::EndRun(run, {.nanos = i == 1500 ? 9000U : 10U, .is_timed = true}),
              i == 1 || i == 1500);
    recorder::Release(run);
  }
  const Contents contents = Read();
  const wire::SlowRun slowest = std::ranges::max(
      contents.models[2].kept, {}, [](const wire::SlowRun& one) { return one.place.nanos; });
  EXPECT_EQ(contents.rows[slowest.place.label.row()].scope, wire::Scope::kClass);
  EXPECT_EQ(contents.TextOf(slowest.shape), "1x1500");
}

TEST_F(Sessions, ThreadsGrowARenamedFileAndACopyHasItAll) {
  Start();
  fs::rename(file, folder / "moved.opr");
  OnThreads(4, [](int thread) {
    for (int model = 0; model < 60; ++model) {
      const OwnedSession session = Open(std::to_string(thread) + "/" + std::to_string(model));
      const RunScope run(session.get(), "1");
      for (int i = 0; i < 100; ++i) {
        const std::string name = "node " + std::to_string(i);
        opmeter_tag tag = {name.c_str(), 0};
        opmeter_event_add(&tag, OPMETER_EVENT_OPERATOR, 1, 0, 0);
      }
    }
  });
  ASSERT_EQ(Message(opmeter_recording_save((folder / "copy.opr").c_str())), "");
  for (const char* name : {"moved.opr", "copy.opr"}) {
    const Contents contents = Read(folder / name);
    EXPECT_EQ(contents.models.size(), 2 + 240U);
    EXPECT_EQ(TotalsOf(contents, "node 99").calls, 240U);
  }
}

TEST_F(Sessions, AFileThatCannotGrowStillCountsEveryRun) {
  setenv("OPMETER_FILE_BYTES", "1", 1);
  Start();
  unsetenv("OPMETER_FILE_BYTES");
  for (int model = 0; model < 300; ++model) {
    const OwnedSession session = Open(std::to_string(model));
    for (int i = 0; i < 20; ++i) const RunScope run(session.get(), std::to_string(i).c_str());
  }
  EXPECT_EQ(CountRuns(Read()).first, 6000U);
  EXPECT_EQ(fs::file_size(file), 1U << 20);
}

TEST_F(Sessions, AStalledCallIsSummedApartWheneverItComes) {
  Start();
  const OwnedSession session = Open("m");
  opmeter_session_created(session.get(), nullptr);
  recorder::Recording& recording = *recorder::Current();
  const std::uint32_t group = recorder::OverflowRow(recording, wire::Kind::kGroup, 2);
  const wire::Word usual = recording.ticker.ToTicks(82'000);
  for (const int stalled : {0, 1, 3}) {
    const std::string name = std::to_string(stalled);
    const std::uint32_t row = recorder::RowOf(recording, {wire::Kind::kOperator, name, 2});
    for (int call = 0; call < 4; ++call) {
      const wire::Word ticks = usual * (call == stalled ? 100 : 1);
      recorder::AddToTally(recording, row, group, ticks, ticks);
    }
  }
  const Contents contents = Read();
  ASSERT_EQ(contents.tallies.size(), 3U);
  for (const wire::Tally& tally : contents.tallies)
    EXPECT_EQ(std::tuple(tally.usual_ticks, tally.spikes, tally.spike_ticks),
              std::tuple(3 * usual, 1U, 100 * usual));
}

TEST(ShapeClasses, AreAQuarterOctaveWideForEachInputAndNeverChange) {
  const auto fine = [](const char* shape) { return wire::ClassesOf(shape).fine; };
  const auto group = [](const char* shape) { return wire::ClassesOf(shape).group; };
  EXPECT_EQ(fine("1x129"), fine("2x80"));
  EXPECT_NE(fine("1x160"), fine("1x161"));
  EXPECT_EQ(group("1x129"), group("1x256"));
  EXPECT_NE(group("1x128"), group("1x129"));
  // A decoder's step and its prefill, with a cache that dwarfs both.
  EXPECT_NE(group("1x1, 1x3x500x64"), group("1x128, 1x3x500x64"));
  EXPECT_NE(group("prefill"), group("decode"));
  EXPECT_EQ(wire::ClassesOf("2x3, scalar, 4x0").elements, 7U);
  EXPECT_EQ(fine("1x3x48x192, scalar"), 7996747486725434433U);
}

TEST_F(Sessions, TheWallClockIsFollowedOverASleep) {
  constexpr std::int64_t kHour = 3'600'000'000'000;
  Start();
  recorder::Current()->header->preamble.start_unix_ns -= kHour;
  const OwnedSession session = Open("m");
  RunScope(session.get()).End(nullptr);
  EXPECT_NEAR(Read().models[2].kept[0].place.clock_step_ns, kHour, kHour / 100.0);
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
  EXPECT_EQ(
      std::pair(contents.models[2].sums.detail[0].runs, contents.models[2].sums.detail[1].runs),
      std::pair(2UL, 1UL));
}

TEST_F(Sessions, ASampleIsPairedWithTheRunsJustBeforeItOnceItsShapeHasSettled) {
  Start();
  const OwnedSession session = Open("m");
  opmeter_session_created(session.get(), nullptr);
  opmeter_tag step = {"step", 0};
  for (std::uint64_t i = 1; i <= 200; ++i) {
    const bool sampled = i == 5 || i == 200;
    const recorder::OpenedRun run =
        recorder::BeginRun(*recorder::Current(), {2, "8", wire::ClassesOf("8"), 1, i, sampled});
    if (sampled) opmeter_event_add(&step, OPMETER_EVENT_OPERATOR, 1, 0, 0);
    recorder::EndRun(run, {.nanos = i < 100 ? 1'000'000U : 1'500'000U, .is_timed = !sampled});
  }
  const Contents contents = Read();
  const wire::Row group = std::ranges::max(contents.rows, {}, [](const wire::Row& row) {
    return row.kind == wire::Kind::kGroup ? row.totals[0].calls : 0;
  });
  EXPECT_EQ(std::pair(group.totals[0].calls, group.totals[1].calls), std::pair(2UL, 1UL));
  EXPECT_NEAR(recorder::Current()->ticker.ToNanos(group.totals[1].ticks), 1'500'000, 1000);
}

TEST_F(Sessions, LeadInsAreToldFromSamplesThatCalledNoOperator) {
  Start();
  const OwnedSession session = Open("m");
  opmeter_session_created(session.get(), nullptr);
  for (std::uint64_t i = 1; i <= 5; ++i) {
    const recorder::OpenedRun run =
        recorder::BeginRun(*recorder::Current(), {.model = 2, .number = i, .sampled = true});
    recorder::this_thread.run.is_lead_in = i <= 3;
    // A timed run does not count as sampled.
    recorder::EndRun(run, {.nanos = 10, .is_timed = i == 1});
  }
  EXPECT_EQ(Read().models[2].lead_ins, 2U);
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
    recorder::EndRun(run, {.nanos = i % 10 == 0 && i <= 50 ? 1000 * i : 10, .is_timed = i != 30});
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
  EXPECT_EQ(contents.models.size(), 4U);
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
