#include "hooks/onnxruntime/first_runs.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "base/os_files.h"
#include "hooks/onnxruntime/samples.h"
#include "recorder/events.h"
#include "recorder/lifetime.h"

namespace opmeter::hooks::ort {
namespace {

using wire::Word;

constexpr int kRuns = 4;
// The profile is ended between runs, unless they go on overlapping for this long.
constexpr int kMostRuns = 32;

// The runtime writes one event a line, and older ones do not escape names.
std::string_view ValueOf(std::string_view line, std::string_view key, std::string_view end = "\"") {
  const std::size_t place = line.find(key);
  if (place == std::string_view::npos) return "";
  line = After(line, place + key.size());
  line = After(line, line.find_first_not_of(" :"));
  if (line.starts_with('"')) line.remove_prefix(1);
  return FirstOf(line, line.find(end));
}

Word NumberOf(std::string_view line, std::string_view key) {
  const std::string_view digits = ValueOf(line, key);
  Word number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

// A node that has ended and that no other has been found to hold.
struct Loose {
  Word thread;
  Word start;
  Word length;
};

}  // namespace

void ReadProfile(std::string_view json, recorder::Recording& recording, std::uint8_t model) {
  const auto lines = static_cast<std::size_t>(std::count(json.begin(), json.end(), '\n')) + 1;
  const Allocated<Loose> memory(static_cast<Loose*>(std::calloc(lines, sizeof(Loose))));
  Loose* const loose = memory.get();
  std::size_t count = 0;
  for (bool cold = true; loose != nullptr && !json.empty();) {
    const std::string_view line = FirstOf(json, json.find('\n'));
    json = After(json, line.size() + 1);
    const std::string_view name = ValueOf(line, R"("name")", R"(","args")");
    const Loose event{NumberOf(line, R"("tid")"), NumberOf(line, R"("ts")"),
                      NumberOf(line, R"("dur")")};
    if (name == "model_run" && std::exchange(count, 0) > 0)
      recorder::AddDetail(recording.models[model], std::exchange(cold, false), event.length * 1000);
    if (!name.ends_with("_kernel_time")) continue;
    // An If or a Loop is written after the nodes in it.
    Word inside = 0;
    while (count > 0 && loose[count - 1].thread == event.thread &&
           loose[count - 1].start >= event.start)
      inside += loose[--count].length;
    loose[count++] = event;
    const std::string_view arguments = After(line, name.data() + name.size() - line.data());
    const std::uint32_t row = RowOf(
        recording, model,
        NameNode(name, ValueOf(arguments, R"("op_name")"), ValueOf(arguments, R"("provider")"),
                 NumberOf(arguments, R"("node_index")")));
    recorder::AddToTotals(
        recording.rows[row].totals[cold ? 1 : 0], recording.ticker.ToTicks(event.length * 1000),
        recording.ticker.ToTicks((event.length - std::min(inside, event.length)) * 1000));
  }
}

Status FirstRuns::Start(const Api& api, abi::Options* options) {
  OPMETER_ASSIGN(folder_, os::MakeTemporaryFolder());
  process_ = os::ProcessId();
  is_on_ =
      api.Try(abi::kEnableProfiling, options, TextBuffer(folder_.view()).Append("/first").c_str());
  return is_on_ ? Status() : Unsupported("this build of the runtime has no profiler");
}

bool FirstRuns::Enter() {
  if (!atomic::Acquire(is_on_)) return false;
  const Holding holding(lock_);
  running_ += is_on_ ? 1 : 0;
  return is_on_;
}

void FirstRuns::Leave(const Api& api, abi::Session* runtime_session, opmeter_session& session) {
  const Holding holding(lock_);
  --running_;
  if (!is_on_ || ++finished_ < (running_ == 0 ? kRuns : kMostRuns)) return;
  char* path = nullptr;
  api.Try(abi::kSessionEndProfiling, runtime_session, api.allocator(), &path);
  api.Take(path);
  Close(session);
}

void FirstRuns::Close(opmeter_session& session) {
  atomic::Release(is_on_, false);
  // Forked children all write to the file that their parent opened, so it is no one's.
  if (folder_.empty() || process_ != os::ProcessId()) return;
  os::ForEachIn(
      folder_.c_str(), finished_ > 0 ? &session : nullptr, [](void* context, const char* path) {
        recorder::Recording* const recording = context == nullptr ? nullptr : recorder::Current();
        if (recording != nullptr)
          ReadProfile(os::FileBytes(path).view(), *recording,
                      static_cast<opmeter_session*>(context)->ModelIn(*recording));
        os::Remove(path);
      });
  os::Remove(std::exchange(folder_, {}).c_str());
}

}  // namespace opmeter::hooks::ort
