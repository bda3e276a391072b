#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <ranges>

#include "base/os_control_group.h"
#include "base/os_files.h"
#include "base/os_process.h"
#include "recorded.h"

namespace opmeter::test {
namespace {

class Lifetime : public InFolder {
 protected:
  // The child's exit status.
  static int InChild(const std::function<int()>& work) {
    const pid_t child = fork();
    if (child == 0) _exit(work());
    int status = 0;
    waitpid(child, &status, 0);
    return status;
  }

  std::vector<fs::path> Files() const { return {fs::directory_iterator(folder), {}}; }
};

TEST_F(Lifetime, BadRequestsSayWhy) {
  EXPECT_PRED2(Holds, Message(opmeter_recording_start(nullptr, 100)), "1 MiB to 256 MiB");
  EXPECT_PRED2(Holds, Message(opmeter_recording_start((folder / "absent").c_str(), 0)),
               "must be an existing folder");
  EXPECT_PRED2(Holds, Message(opmeter_recording_start((folder / "absent/a.opr").c_str(), 0)),
               "No such file");
  EXPECT_PRED2(Holds, Message(opmeter_recording_save(file.c_str())), "no recording");
  Start();
  EXPECT_PRED2(Holds, Message(opmeter_recording_start(nullptr, 0)), "recording already");
  EXPECT_PRED2(Holds, Message(opmeter_recording_save(file.c_str())), "is recording to this file");
  EXPECT_EQ(Files(), std::vector{file});
}

TEST_F(Lifetime, TheLastRecordingIsKeptBesideTheNew) {
  Start();
  {
    OPMETER_SCOPE("before");
  }
  opmeter_recording_stop();
  Start();
  EXPECT_EQ(opmeter_recording_path(), file);
  EXPECT_EQ(TotalsOf(Read(folder / "app.previous.opr"), "before").calls, 1U);
}

TEST_F(Lifetime, AForkedChildRecordsToItsOwnFile) {
  Start();
  opmeter_session* session = nullptr;
  ASSERT_EQ(Message(opmeter_session_open("own", nullptr, &session)), "");
  const OwnedSession owner(session);
  {
    const RunScope run(session, "parent's");
  }
  opmeter_tag tag = {"across", 0};
  const opmeter_event across = opmeter_event_begin(&tag, OPMETER_EVENT_DEFAULT, 0, 0);
  EXPECT_EQ(InChild([] { return 0; }), 0);
  EXPECT_EQ(Files().size(), 1U);

  EXPECT_EQ(InChild([&] {
              opmeter_event_end(across);
              {
                const RunScope run(session, "child's");
              }
              opmeter_event_end(across);
              return 0;
            }),
            0);
  std::vector<fs::path> others = Files();
  std::erase(others, file);
  ASSERT_EQ(others.size(), 1U);
  const Contents parent = Read();
  const Contents child = Read(others[0]);
  EXPECT_EQ(std::tuple(TotalsOf(parent, "child's").calls, parent.open.size()), std::tuple(0U, 1U));
  ASSERT_EQ(child.kept.size(), 1U);
  EXPECT_EQ(NameOf(child, child.kept[0].record), "child's");
  EXPECT_EQ(child.sessions.size(), 1U);
  EXPECT_NE(child.TextOf(child.header.facts).substr(0, 32),
            parent.TextOf(parent.header.facts).substr(0, 32));
}

TEST_F(Lifetime, TheAppsDescriptorsStayItsOwn) {
  EXPECT_EQ(InChild([&] {
              close(STDOUT_FILENO);
              Start();
              if (write(STDOUT_FILENO, "lost", 4) > 0) return 1;
              for (int descriptor = 3; descriptor < 64; ++descriptor)
                dup2(STDERR_FILENO, descriptor);
              if (!os::IsLocked(file.c_str())) return 2;
              const auto all_are_open = [] {
                return std::ranges::all_of(std::views::iota(3, 64),
                                           [](int one) { return fcntl(one, F_GETFD) >= 0; });
              };
              return InChild([&] { return all_are_open() ? 0 : 1; }) == 0 ? 0 : 3;
            }),
            0);
  EXPECT_EQ(fs::file_size(file), 1U << 20);
}

TEST_F(Lifetime, ALimitOnFileSizeFailsTheStartAndLeavesNothing) {
  EXPECT_EQ(InChild([&] {
              const rlimit limit{100'000, 100'000};
              setrlimit(RLIMIT_FSIZE, &limit);
              const bool is_refused =
                  Holds(Message(opmeter_recording_start(file.c_str(), 0)), "cannot write it");
              return is_refused && opmeter_listening == 0 &&
                             opmeter_recording_start(nullptr, 0) == nullptr
                         ? 0
                         : 1;
            }),
            0);
  EXPECT_TRUE(Files().empty());
}

// ThreadSanitizer takes the new mapping for a write.
#if !defined(__SANITIZE_THREAD__)
TEST_F(Lifetime, ThreadsMayRecordThroughStopsAndStarts) {
  std::atomic<bool> is_done = false;
  opmeter_session* session = nullptr;
  ASSERT_EQ(Message(opmeter_session_open("own", nullptr, &session)), "");
  const OwnedSession owner(session);
  std::jthread writers([&] {
    OnThreads(3, [&](int) {
      while (!is_done) {
        const RunScope run(session, "1x2");
        OPMETER_SCOPE("busy");
      }
    });
  });
  for (int i = 0; i < 30; ++i) {
    Start();
    {
      OPMETER_SCOPE("own");
    }
    opmeter_recording_stop();
    EXPECT_EQ(TotalsOf(Read(), "own").calls, 1U);
  }
  is_done = true;
}
#endif

TEST_F(Lifetime, TheTightestLimitsAboveAGroupAreItsOwn) {
  const fs::path groups = folder / "sys/fs/cgroup";
  fs::create_directories(groups / "a/b");
  fs::create_directories(groups / "memory/c");
  fs::create_directories(folder / "proc/self");
  const auto limits_in = [&](const char* membership) {
    std::ofstream(folder / "proc/self/cgroup") << membership;
    return os::ReadControlGroup(folder.native());
  };
  EXPECT_EQ(limits_in("0::/a/b\n").core_quota, 0);
  std::ofstream(groups / "a/b/cpu.max") << "max 100000\n";
  std::ofstream(groups / "a/cpu.max") << "150000 100000\n";
  std::ofstream(groups / "cpu.max") << "400000 100000\n";
  std::ofstream(groups / "a/memory.max") << "1000\n";
  std::ofstream(groups / "a/memory.stat") << "anon 300\nfile 500\n";
  EXPECT_EQ(limits_in("0::/a/b\n").core_quota, 1.5);
  EXPECT_EQ(limits_in("0::/a/b\n").memory_room, 700U);
  EXPECT_EQ(limits_in("0::/\n").core_quota, 4);

  std::ofstream(groups / "memory/memory.limit_in_bytes") << "9000\n";
  std::ofstream(groups / "memory/c/memory.limit_in_bytes") << "2000\n";
  EXPECT_EQ(limits_in("4:memory:/c\n0::/\n").memory_room, 2000U);
}

TEST_F(Lifetime, ABrokenInvariantIsLoggedAndAborts) {
  const int status = InChild([&] {
    if (std::freopen((folder / "log").c_str(), "w", stderr) == nullptr) return 1;
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    OPMETER_ASSERT(folder.empty());
    return 0;
  });
  EXPECT_EQ(WTERMSIG(status), SIGABRT);
  EXPECT_PRED2(Holds, BytesOf(folder / "log"), "broken invariant: folder.empty()");
}

}  // namespace
}  // namespace opmeter::test
