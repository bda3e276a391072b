#include "monitor/metrics/monitor.h"

#include <fmt/format.h>

#include <cereal/archives/binary.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/deque.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/tuple.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

#include "monitor/metrics/facts.h"

namespace opmeter::metrics {

template <typename Archive, typename Value>
  requires requires(Archive archive, Value value) { value.Fields(archive); }
// NOLINTNEXTLINE(readability-identifier-naming): cereal looks for this name.
void serialize(Archive& archive, Value& value) {
  value.Fields(archive);
}

Monitor::Monitor(const Options& options)
    : operator_names_(options.operator_names),
      warn_(options.warn),
      folder_(options.path, options.warn),
      ledger_(options.operator_names) {
  if (!options.state.empty()) state_.emplace(options.state);
  if (!options.tell) return;
  tell_ = [this, tell = options.tell](Event event) {
    ledger_.Count(Metric::kExportLosses, {"logs"}, tell(std::move(event)) ? 0 : 1);
  };
}

void Monitor::Retire(const std::string& id, Process& process, bool is_final) {
  constexpr std::size_t kMostEnded = 200'000;
  constexpr std::size_t kMostUnsure = 2'000;
  const Process finished{.has_ended = true, .is_final = true};
  if (!std::exchange(process.has_ended, true)) {
    has_news_ = true;
    ended_.push_back(id);
    if (!is_final) unsure_.push_back(id);
  }
  if (is_final) process = finished;
  if (unsure_.size() > kMostUnsure) {
    const auto oldest = processes_.find(unsure_.front());
    if (oldest != processes_.end() && !oldest->second.is_live) oldest->second = finished;
    unsure_.pop_front();
  }
  if (ended_.size() > kMostEnded) {
    const auto oldest = processes_.find(ended_.front());
    if (oldest != processes_.end() && !oldest->second.is_live) processes_.erase(oldest);
    ended_.pop_front();
  }
}

void Monitor::Take(const Reading& reading) {
  const std::string id = FactsOf(reading.view).id;
  Process& process = processes_[id];
  // A copy of a live recording says nothing that the recording does not.
  const bool is_copy = process.is_live && reading.state != State::kLive && !reading.just_ended;
  if (process.is_final || is_copy) return;
  ledger_.Add(reading.totals, process.marks, Nanos(UnixNow()), reading.age);
  if (tell_) {
    ledger_.Count(Metric::kLosses, {"log_records"},
                  static_cast<double>(process.cursor.Advance(reading, tell_)));
  }
  process.is_live = reading.state == State::kLive;
  if (process.is_live) return;
  if (reading.state == State::kUnclosed && !process.has_ended) {
    ledger_.Count(Metric::kUnclosedExits, {reading.view.open.empty() ? "idle" : "busy"}, 1);
    if (tell_) tell_(UnclosedExit(reading));
  }
  Retire(id, process, reading.just_ended || reading.state == State::kClosed);
}

void Monitor::Sweep() {
  folder_.Sweep([&](const Reading& reading) { Take(reading); });
}

Status Monitor::LoadState(StateFile& state) {
  OPMETER_ASSIGN(const std::optional<std::string> content, state.LoadIfChanged());
  if (!content) return {};
  std::istringstream stream(*content);
  try {
    cereal::BinaryInputArchive archive(stream);
    archive(ledger_, exported_, unsent_, processes_, ended_, unsure_);
  } catch (const std::exception& error) {
    return BadInput(error.what());
  }
  for (const std::string& id : ended_)
    processes_.try_emplace(id, Process{.has_ended = true, .is_final = true});
  return {};
}

Status Monitor::SaveState(StateFile& state) {
  // Of a process that has been counted in full, only its id in `ended_` is needed.
  std::ostringstream stream;
  cereal::BinaryOutputArchive archive(stream);
  auto unfinished =
      processes_ | std::views::filter([](const auto& one) { return !one.second.is_final; });
  archive(ledger_, exported_, unsent_,
          cereal::make_size_tag(static_cast<cereal::size_type>(std::ranges::distance(unfinished))));
  for (auto& [id, process] : unfinished) archive(id, process);
  archive(ended_, unsure_);
  has_news_ = false;
  return state.Save(stream.view());
}

void Monitor::Update(bool must_save) {
  if (!state_) return Sweep();
  StateFile& state = *state_;
  const Descriptor lock = state.Lock();
  Status kept = LoadState(state);
  const bool is_first = !std::exchange(has_swept_, true);
  if (is_first && kept.ok()) kept = SaveState(state);
  if (is_first && !kept.ok()) {
    // The folder's runs may have been counted before. Counting them again from a lower start would
    // look like a burst of new runs, so the counts start from 0, here and now.
    const EventSink tell =
        std::exchange(tell_, tell_ ? EventSink([](const Event& /*event*/) {}) : EventSink());
    processes_.clear();
    Sweep();
    tell_ = tell;
    ledger_ = Ledger(operator_names_);
    exported_ = {};
  }
  Sweep();
  if (must_save || has_news_) {
    if (Status saved = SaveState(state); kept.ok()) kept = std::move(saved);
  }
  Warn(kept,
       is_first
           ? "so only runs from now on are counted (serve's --state keeps the counts elsewhere)"
           : "the counts may not outlast a restart");
}

void Monitor::Warn(const Status& fault, std::string_view consequence) {
  if (fault.ok() || std::exchange(state_fault_, fault.message()) == fault.message() || !warn_ ||
      !state_)
    return;
  warn_(fmt::format("{}: {}; {}", state_->path().native(), fault.message(), consequence));
}

void Monitor::Refresh() {
  const std::scoped_lock lock(mutex_);
  Update(false);
}

Moment Monitor::exported() {
  const std::scoped_lock lock(mutex_);
  Update(false);
  return exported_;
}

void Monitor::SetExported(Moment moment) {
  const std::scoped_lock lock(mutex_);
  exported_ = std::move(moment);
  Update(true);
}

void Monitor::KeepUnsent(const std::vector<Event>& events) {
  const std::scoped_lock lock(mutex_);
  unsent_.insert(unsent_.end(), events.begin(), events.end());
  if (!state_) return;
  const Descriptor file_lock = state_->Lock();
  Warn(SaveState(*state_), "the log records that were not sent are lost");
}

void Monitor::TellUnsent() {
  const std::scoped_lock lock(mutex_);
  Update(false);
  for (Event& event : std::exchange(unsent_, {})) tell_(std::move(event));
  Update(true);
}

Snapshot Monitor::Collect() {
  const std::scoped_lock lock(mutex_);
  std::unique_lock losses_lock(losses_mutex_);
  for (auto& [signal, count] : losses_)
    ledger_.Count(Metric::kExportLosses, {signal}, static_cast<double>(std::exchange(count, 0)));
  losses_lock.unlock();
  // No count is shown before it is saved, so none falls at a restart.
  Update(true);
  Snapshot snapshot = ledger_.Read();
  for (const auto& [state, name] :
       {std::pair(State::kLive, "live"), std::pair(State::kClosed, "closed"),
        std::pair(State::kUnclosed, "unclosed"), std::pair(State::kSkipped, "skipped")})
    snapshot[Metric::kRecordings][{name}].value = static_cast<double>(folder_.Count(state));
  return snapshot;
}

void Monitor::Follow(const std::filesystem::path& path) {
  const std::scoped_lock lock(mutex_);
  if (path == folder_.path()) return;
  Update(false);
  folder_.set_path(path);
}

void Monitor::CountUndelivered(const std::string& signal, std::size_t count) {
  const std::scoped_lock lock(losses_mutex_);
  losses_[signal] += count;
}

}  // namespace opmeter::metrics
