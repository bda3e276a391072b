#include <atomic>
#include <mutex>

#include "base/json_writer.h"
#include "recorded.h"

namespace opmeter::test {
namespace {

using Lines = std::vector<std::string>;

class Listener final : public Provider {
 public:
  Listener() { ThrowIfError(opmeter_telemetry_add(c())); }
  ~Listener() { opmeter_telemetry_remove(c()); }

  Lines Take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(heard_, {});
  }

  void Process(const opmeter_process_info* process) override {
    Hear(process->pid == getpid() ? "process" : "another");
  }
  void Language(const char* front_end) override { Hear(front_end); }
  void SessionStarting(uint32_t /*id*/) override { Hear("starting"); }
  void SessionCreated(uint32_t /*id*/, const opmeter_model_info* model,
                      uint64_t /*load_ns*/) override {
    Hear(std::string("created ") + model->runtime);
  }
  void EvaluationStart(uint32_t /*id*/) override { Hear("start"); }
  void EvaluationStop(uint32_t /*id*/, const opmeter_evaluation* evaluation) override {
    sum += evaluation->nanoseconds;
    Hear("stop");
  }
  void Runs(uint32_t /*id*/, uint64_t count, uint64_t nanoseconds) override {
    reported += nanoseconds;
    Hear("runs " + std::to_string(count));
  }
  void SessionClosed(uint32_t /*id*/) override { Hear("closed"); }
  void Error(uint32_t id, const opmeter_error* error) override {
    Hear(std::to_string(id) + " " + error->function + " " + error->message);
    throw std::runtime_error("this must not cross the C ABI");
  }

  std::atomic<std::uint64_t> sum = 0;
  std::atomic<std::uint64_t> reported = 0;

 private:
  void Hear(std::string what) {
    const std::scoped_lock lock(mutex_);
    heard_.push_back(std::move(what));
  }

  std::mutex mutex_;
  Lines heard_;
};

class Telemetry : public InFolder {
 protected:
  Telemetry() {
    opmeter_telemetry_language("Cobol");
    opmeter_telemetry_set_period(UINT64_MAX);
  }
  static OwnedSession Open() {
    opmeter_session* session = nullptr;
    ThrowIfError(opmeter_session_open("own", nullptr, &session));
    return OwnedSession(session);
  }
};

TEST_F(Telemetry, ASessionsLifeIsToldInOrder) {
  Listener listener;
  opmeter_telemetry_language("Cobol");
  {
    const OwnedSession session = Open();
    {
      const RunScope run(session.get());
    }
    opmeter_telemetry_set_period(0);
    {
      const RunScope run(session.get());
    }
    opmeter_telemetry_set_period(UINT64_MAX);
    {
      const RunScope run(session.get());
    }
  }
  EXPECT_EQ(listener.Take(),
            (Lines{"process", "C++", "Cobol", "starting", "created own", "start", "stop", "start",
                   "stop", "runs 2", "start", "stop", "runs 1", "closed"}));
  EXPECT_EQ(listener.sum, listener.reported);
}

opmeter_status Inner() {
  OPMETER_RETURN_IF_IN(7, true, OPMETER_BAD_INPUT, "bad");
  return nullptr;
}

opmeter_status Outer() {
  OPMETER_RETURN_IF_ERROR_IN(8, Inner());
  return nullptr;
}

TEST_F(Telemetry, AnErrorIsReportedOnceWhereItArisesToEachThatIsOn) {
  Listener on;
  Listener off;
  on.Take();
  off.Take();
  opmeter_telemetry_enable(off.c(), 0);
  EXPECT_EQ(Message(Outer()), "bad");
  opmeter_telemetry_enable(off.c(), 1);
  opmeter_telemetry_enable(nullptr, 0);
  EXPECT_EQ(Message(Outer()), "bad");
  opmeter_telemetry_enable(nullptr, 1);
  EXPECT_EQ(on.Take(), Lines{"7 Inner bad"});
  EXPECT_EQ(off.Take(), Lines{});
  EXPECT_PRED2(Holds, Message(opmeter_telemetry_add(on.c())), "already");
}

TEST_F(Telemetry, AnOlderAppsShorterProviderIsReadNoFurther) {
  static opmeter_provider provider;
  static int calls = 0;
  provider = {.size = offsetof(opmeter_provider, session_created),
              .session_starting =
                  [](void*, uint32_t) {
                    ++calls;
                    opmeter_telemetry_remove(&provider);
                  },
              .error = [](void*, uint32_t, const opmeter_error*) { calls = 100; }};
  ThrowIfError(opmeter_telemetry_add(&provider));
  opmeter_status_free(Outer());
  Open();
  Open();
  EXPECT_EQ(calls, 1);
}

TEST_F(Telemetry, ProvidersComeAndGoWhileThreadsRun) {
  Listener steady;
  {
    const OwnedSession session = Open();
    OnThreads(4, [&](int thread) {
      for (int i = 0; i < 300; ++i) {
        const RunScope run(session.get());
        if (thread < 2) std::make_unique<Listener>();
      }
    });
  }
  EXPECT_EQ(std::ranges::count(steady.Take(), "runs 1200"), 1);
}

TEST_F(Telemetry, ALineThatCannotBeWrittenIsAnErrorAtTheClose) {
  const opmeter_provider* lines = nullptr;
  EXPECT_PRED2(Holds, Message(opmeter_json_lines_open((folder / "absent/a").c_str(), 0, &lines)),
               "No such file");
  ThrowIfError(opmeter_json_lines_open("/dev/full", 0, &lines));
  EXPECT_PRED2(Holds, Message(opmeter_json_lines_close(lines)), "No space left");
}

TEST(JsonWriter, TextStaysText) {
  EXPECT_EQ(JsonWriter().Text("a\"", "\\\n\xff\xed\xa0\x80é").Finish().view(),
            "{\"a\\\"\":\"\\\\\\u000a����é\"}");
  EXPECT_EQ(JsonWriter(4)
                .Text("a", "ééé")
                .Open("b", '[')
                .Text(nullptr, "[")
                .Number(nullptr, -1)
                .Close(']')
                .Finish()
                .view(),
            R"({"a":"éé…","b":["[",-1]})");
}

}  // namespace
}  // namespace opmeter::test
