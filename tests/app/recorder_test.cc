#include <atomic>
#include <latch>

#include "recorded.h"

namespace opmeter::test {
namespace {

using Recorder = InFolder;

opmeter_tag work = {"work", 0};

opmeter_event Begin(std::uint64_t number = 0) {
  return opmeter_event_begin(&work, OPMETER_EVENT_DEFAULT, number, ~number);
}

TEST_F(Recorder, NothingListensBeforeTheStartOrAfterTheStop) {
  EXPECT_EQ(Begin(), 0U);
  Start();
  const opmeter_event open = Begin();
  EXPECT_NE(open, 0U);
  opmeter_recording_stop();
  EXPECT_EQ(Begin(), 0U);
  opmeter_event_end(open);
  EXPECT_EQ(Read().header.closed, 1U);
  EXPECT_EQ(Read().open.size(), 1U);
}

TEST_F(Recorder, EventsEndInAnyOrderAndOnAnyThread) {
  Start();
  std::vector<opmeter_event> events(100);
  for (std::size_t i = 0; i < events.size(); ++i) events[i] = Begin(i);
  EXPECT_EQ(Read().open.size(), 100U);
  OnThreads(1, [&](int) {
    for (std::size_t i = 0; i < events.size(); ++i) opmeter_event_end(events[i * 37 % 100]);
  });
  const Contents contents = Read();
  ASSERT_EQ(contents.kept.size(), 100U);
  for (std::size_t i = 0; i < 100; ++i) {
    const wire::Record& record = contents.kept[i].record;
    EXPECT_EQ(std::tuple(record.metadata1, record.metadata2, record.label.thread()),
              std::tuple(i * 37 % 100, ~(i * 37 % 100), gettid()));
  }
  EXPECT_TRUE(contents.open.empty());
}

TEST_F(Recorder, AHandleThatIsNotOpenDoesNothing) {
  Start();
  const opmeter_event of_another_recording = Begin();
  opmeter_recording_stop();
  Start();
  const opmeter_event stale = Begin(1);
  opmeter_event_end(of_another_recording);
  opmeter_event_end(stale);
  Begin(2);
  for (const opmeter_event handle :
       {opmeter_event{0}, stale, stale - wire::Slot::kOpen, ~opmeter_event{0}, opmeter_event{1}})
    opmeter_event_end(handle);
  const Contents contents = Read();
  ASSERT_EQ(std::pair(contents.kept.size(), contents.open.size()), std::pair(1UL, 1UL));
  EXPECT_EQ(contents.open[0].metadata1, 2U);
}

TEST_F(Recorder, OfThreadsThatEndOneEventOneCounts) {
  Start();
  std::vector<opmeter_event> events(200);
  for (int round = 0; round < 20; ++round) {
    for (opmeter_event& event : events) event = Begin();
    OnThreads(4, [&](int) { std::ranges::for_each(events, opmeter_event_end); });
  }
  EXPECT_EQ(TotalsOf(Read(), "work").calls, 4000U);
}

TEST_F(Recorder, AnAddedEventHasItsLength) {
  Start();
  for (const std::uint64_t nanos : {1'000'000, 3'000'000})
    opmeter_event_add(&work, OPMETER_EVENT_DELEGATE_PROFILED_OPERATOR, nanos, 7, 8);
  const Contents contents = Read();
  EXPECT_NEAR(
      static_cast<double>(TotalsOf(contents, "work").ticks) * contents.header.nanos_per_tick, 4e6,
      100);
  EXPECT_EQ(contents.rows[contents.kept[0].record.label.row()].type,
            OPMETER_EVENT_DELEGATE_PROFILED_OPERATOR);
}

TEST_F(Recorder, TheClockAgreesWithTheSystems) {
  using std::chrono::steady_clock;
  Start();
  const auto before = steady_clock::now();
  const opmeter_event event = Begin();
  const auto begun = steady_clock::now();
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  const auto slept = steady_clock::now();
  opmeter_event_end(event);
  const auto after = steady_clock::now();
  const Contents contents = Read();
  const std::chrono::duration<double, std::nano> length(
      static_cast<double>(contents.kept[0].record.ticks) * contents.header.nanos_per_tick);
  EXPECT_GT(length, (slept - begun) * 0.99);
  EXPECT_LT(length, (after - before) * 1.01);
}

TEST_F(Recorder, UnderLoadWhatIsKeptAndLostIsAllThatWasTried) {
  constexpr std::uint64_t kEach = 50'000;
  Start();
  std::atomic<bool> is_done = false;
  std::jthread copier([&] {
    do {
      ASSERT_EQ(Message(opmeter_recording_save((folder / "copy.opr").c_str())), "");
      for (const opr::Kept& one : Read(folder / "copy.opr").kept)
        ASSERT_EQ(one.record.metadata2, ~one.record.metadata1);
    } while (!is_done);
  });
  OnThreads(8, [](int thread) {
    for (std::uint64_t i = 0; i < kEach; ++i) opmeter_event_end(Begin(thread * kEach + i));
  });
  is_done = true;
  const Contents contents = Read();
  EXPECT_EQ(contents.kept.size() + contents.overwritten + contents.header.dropped, 8 * kEach);
  EXPECT_GT(contents.kept.size(), 10'000U);
  EXPECT_EQ(TotalsOf(contents, "work").calls, 8 * kEach);
}

TEST_F(Recorder, TheOldestAreOverwritten) {
  Start();
  for (std::uint64_t i = 0; i < 50'000; ++i) opmeter_event_end(Begin(i));
  const Contents contents = Read();
  EXPECT_EQ(contents.kept.front().record.metadata1, contents.overwritten);
  EXPECT_EQ(contents.kept.back().record.metadata1, 49'999U);
}

TEST_F(Recorder, NamesPastTheTableShareACountedRow) {
  Start();
  for (int i = 0; i < 2000; ++i) {
    const std::string text = "name " + std::to_string(i);
    opmeter_tag tag = {text.c_str(), 0};
    const Scope scope(tag);
  }
  const Contents contents = Read();
  std::uint64_t calls = 0;
  for (const wire::Row& row : contents.rows)
    calls += row.kind == wire::Kind::kEvent ? row.totals[0].calls : 0;
  EXPECT_EQ(calls, 2000U);
  EXPECT_GT(contents.rows[0].totals[0].calls, 1000U);
  EXPECT_EQ(TotalsOf(contents, "name 5").calls, 1U);
}

TEST_F(Recorder, EventsThatNeverEndAreRefusedAtLastAndCounted) {
  Start();
  std::uint64_t refused = 0;
  for (int i = 0; i < 500; ++i) refused += Begin() == 0 ? 1 : 0;
  EXPECT_EQ(refused, 500U - 16 - 256);
  EXPECT_EQ(Read().header.dropped, refused);
}

TEST_F(Recorder, AThreadThatEndsGivesUpItsLane) {
  Start();
  for (int i = 0; i < 100; ++i) OnThreads(1, [](int) { OPMETER_SCOPE("brief"); });
  EXPECT_EQ(Read().kept.size(), 100U);
}

TEST_F(Recorder, ThreadsPastTheLanesKeepTheirTotals) {
  Start();
  std::latch all_are_in(40);
  OnThreads(40, [&](int) {
    opmeter_event_end(Begin());
    all_are_in.arrive_and_wait();
  });
  const Contents contents = Read();
  EXPECT_EQ(
      std::tuple(TotalsOf(contents, "work").calls, contents.kept.size(), contents.header.dropped),
      std::tuple(40U, 32U, 8U));
}

TEST(Buckets, HoldWhatLiesBetweenTheirStarts) {
  for (std::size_t i = 1; i < wire::kBuckets; ++i) {
    ASSERT_EQ(wire::BucketOf(wire::StartOfBucket(i)), i);
    ASSERT_EQ(wire::BucketOf(wire::StartOfBucket(i) - 1), i - 1);
  }
  EXPECT_EQ(wire::BucketOf(UINT64_MAX), wire::kBuckets - 1);
}

}  // namespace
}  // namespace opmeter::test
