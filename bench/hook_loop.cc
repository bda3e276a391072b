// The always-on mode, recording to a file in FOLDER.
//
//   hook_loop overhead LIBRARY THREADS RUNS INPUTS MODEL FOLDER HOOK_FIRST CALLERS
//   hook_loop memory LIBRARY THREADS RUNS INPUTS MODEL FOLDER
//
// The first makes a session with the hook and one without, which take short turns. It prints the
// mean and the p99 of each, in nanoseconds, the plain one's first. With several callers, a time is
// that of a whole turn. The second prints the resident bytes after a tenth of the runs, and after
// all.
#include <unistd.h>

#include <numeric>
#include <opmeter/opmeter.hpp>
#include <optional>
#include <thread>

#include "bare_onnxruntime.h"

namespace {

using namespace bare;
using Times = std::vector<Clock::duration>;

class Hooked {
 public:
  Hooked(const Runtime& runtime, const char* path, int threads, const std::vector<Input>& inputs)
      : model_(runtime, path, threads, inputs, [&](ort::Options* session_options) {
          const opmeter_session_options options = opmeter_session_defaults(path);
          opmeter::ThrowIfError(opmeter_ort_prepare(
              reinterpret_cast<const OrtApiBase*>(runtime.base),
              reinterpret_cast<OrtEnv*>(runtime.env),
              reinterpret_cast<OrtSessionOptions*>(session_options), &options, &hook_));
        }) {}

  void Run(int runs, Times& times) {
    model_.Run(runs, times,
               [&](ort::Session* session, std::nullptr_t, ort::Texts input_names,
                   const ort::Value* const* inputs, ort::Size input_count, ort::Texts output_names,
                   ort::Size output_count, ort::Value** outputs) {
                 return reinterpret_cast<ort::Error*>(opmeter_ort_run(
                     hook_, reinterpret_cast<OrtSession*>(session), nullptr, input_names,
                     reinterpret_cast<const OrtValue* const*>(inputs), input_count, output_names,
                     output_count, reinterpret_cast<OrtValue**>(outputs)));
               });
  }

 private:
  opmeter_session* hook_ = nullptr;
  Model model_;
};

void TakeTurn(auto& session, int callers, int runs, Times& times) {
  if (callers == 1) return session.Run(runs, times);
  const Clock::time_point start = Clock::now();
  std::vector<std::jthread> threads(callers);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      Times unused;
      session.Run(runs, unused);
    });
  }
  threads.clear();
  times.push_back(Clock::now() - start);
}

void PrintMeanAndTail(Times times) {
  std::ranges::sort(times);
  std::cout << std::reduce(times.begin(), times.end()).count() / std::ssize(times) << ' '
            << times[times.size() * 99 / 100].count() << '\n';
}

void PrintResident() {
  long pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  std::cout << pages * getpagesize() << '\n';
}

void Main(std::span<char*> words) {
  constexpr int kTurn = 3;
  if (words.size() < 8) throw std::runtime_error("the arguments are at the top of hook_loop.cc");
  const Runtime runtime(words[2]);
  const int threads = std::stoi(words[3]);
  const int runs = std::stoi(words[4]);
  const std::vector<Input> inputs = ReadInputs(runtime, words[5]);
  opmeter::ThrowIfError(opmeter_recording_start(words[7], 0));
  std::array<Times, 2> times;
  std::optional<Model> plain;
  if (words.size() > 8 && words[8][0] == '0') plain.emplace(runtime, words[6], threads, inputs);
  Hooked hooked(runtime, words[6], threads, inputs);
  if (words[1] == std::string_view("memory")) {
    for (int run = 1; run <= runs; ++run, times[0].clear()) {
      hooked.Run(1, times[0]);
      if (run == runs / 10 || run == runs) PrintResident();
    }
    return;
  }
  Model& other = plain ? *plain : plain.emplace(runtime, words[6], threads, inputs);
  const int callers = words.size() > 9 ? std::stoi(words[9]) : 1;
  for (int done = -2 * kTurn * callers; done < runs; done += kTurn * callers) {
    if (done == 0) times = {};
    TakeTurn(other, callers, kTurn, times[0]);
    TakeTurn(hooked, callers, kTurn, times[1]);
  }
  std::ranges::for_each(times, PrintMeanAndTail);
}

}  // namespace

int main(int argc, char** argv) { return Guarded(Main, argc, argv); }
