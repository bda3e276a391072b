// The scenes that tests/e2e/test_windows_app.py plays under Wine: driver SCENE ARGUMENT. It links
// the static library.
#include <onnxruntime_cxx_api.h>
#include <windows.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <opmeter/opmeter.hpp>
#include <string>
#include <thread>

namespace {

void Check(opmeter_status status) {
  if (status == nullptr) return;
  std::fprintf(stderr, "%s\n", status->message);
  std::exit(1);
}

void Kill(HANDLE process) {
  OPMETER_ASSERT(TerminateProcess(process, 9));
  WaitForSingleObject(process, INFINITE);
}

void RunOperators(int count) {
  const opmeter_session_options options = opmeter_session_defaults(R"(models\wide)");
  opmeter_session* session = nullptr;
  Check(opmeter_session_open("test", &options, &session));
  for (int run = 0; run < 3; ++run) {
    const opmeter::RunScope scope(session, "1");
    for (int node = 0; node < count; ++node) {
      const std::string name = "node " + std::to_string(node);
      opmeter_tag tag = {name.c_str(), 0};
      opmeter_event_add(&tag, OPMETER_EVENT_OPERATOR, 1000, node, 0);
    }
  }
}

void Grow(const char* path) {
  Check(opmeter_recording_start(path, 1 << 20));
  RunOperators(20'000);
  Kill(GetCurrentProcess());
}

// There are more threads than a recording has places for, but only four at once.
void Threads(const char* path) {
  Check(opmeter_recording_start(path, 0));
  const auto work = [] {
    for (int event = 0; event < 10; ++event) {
      OPMETER_SCOPE("work");
    }
  };
  for (int round = 0; round < 100; ++round) {
    std::array threads = {std::thread(work), std::thread(work), std::thread(work),
                          std::thread(work)};
    for (std::thread& thread : threads) thread.join();
  }
}

// Recording N has N calls of "own", while another thread writes through every start and stop.
void Restart(const std::string& path) {
  std::atomic<bool> is_done = false;
  std::thread other([&] {
    while (!is_done) {
      OPMETER_SCOPE("other");
    }
  });
  for (int number = 1; number <= 20; ++number) {
    Check(opmeter_recording_start(path.c_str(), 1 << 20));
    for (int event = 0; event < number; ++event) {
      OPMETER_SCOPE("own");
    }
    OPMETER_ASSERT(opmeter::OwnedStatus(opmeter_recording_save(path.c_str())) != nullptr);
    Check(opmeter_recording_save((path + ".copy.opr").c_str()));
    opmeter_recording_stop();
  }
  is_done = true;
  other.join();
}

// The recording is the environment's to start.
void Telemetry(const char* path) {
  const opmeter_provider* lines = nullptr;
  Check(opmeter_json_lines_open(path, 1, &lines));
  RunOperators(2);
  Check(opmeter_json_lines_close(lines));
}

void Profile(const std::string& folder, const std::wstring& wide_folder) {
  Ort::Env env;
  env.DisableTelemetryEvents();
  Ort::SessionOptions options;
  Check(opmeter_ort_profiling_start(OrtGetApiBase(), options, (folder + "\\profile").c_str()));
  Ort::Session session(env, (wide_folder + L"\\m.onnx").c_str(), options);
  char* path = nullptr;
  Check(opmeter_ort_profiling_end(OrtGetApiBase(), session, &path));
  std::puts(path);
  opmeter_text_free(path);
}

void Unload(const wchar_t* library) {
  const HMODULE loaded = LoadLibraryW(library);
  OPMETER_ASSERT(loaded != nullptr && FreeLibrary(loaded));
  std::puts(GetModuleHandleW(library) == loaded ? "still loaded" : "unloaded");
}

}  // namespace

int wmain(int argc, wchar_t** argv) {
  OPMETER_ASSERT(argc == 3);
  const std::wstring scene = argv[1];
  std::array<char, 4096> text{};
  WideCharToMultiByte(CP_UTF8, 0, argv[2], -1, text.data(), text.size(), nullptr, nullptr);
  if (scene == L"kill") {
    Kill(OpenProcess(PROCESS_TERMINATE | SYNCHRONIZE, FALSE, std::atoi(text.data())));
  } else if (scene == L"grow") {
    Grow(text.data());
  } else if (scene == L"threads") {
    Threads(text.data());
  } else if (scene == L"restart") {
    Restart(text.data());
  } else if (scene == L"telemetry") {
    Telemetry(text.data());
  } else if (scene == L"profile") {
    Profile(text.data(), argv[2]);
  } else {
    OPMETER_ASSERT(scene == L"unload");
    Unload(argv[2]);
  }
}
