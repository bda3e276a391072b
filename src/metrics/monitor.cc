#include "metrics/monitor.h"

#include "metrics/facts.h"

namespace opmeter::metrics {

Monitor::Monitor(const Options& options)
    : folder_(options.path, static_cast<bool>(options.tell), options.warn),
      ledger_(options.operator_names) {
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
  const std::string id = FactsOf(reading.totals).id;
  Process& process = processes_[id];
  // A copy of a live recording says nothing that the recording does not.
  const bool is_copy = process.is_live && reading.state != State::kLive && !reading.just_ended;
  if (process.is_final || is_copy) return;
  ledger_.Add(reading.totals, process.marks, Now(), reading.age);
  if (tell_) {
    ledger_.Count(Metric::kLosses, {"log_records"},
                  static_cast<double>(process.cursor.Advance(reading.totals, tell_)));
  }
  process.is_live = reading.state == State::kLive;
  if (process.is_live) return;
  if (reading.state == State::kUnclosed && !process.has_ended) {
    const Result<bool> is_busy = opr::HasOpenEvent(reading.bytes, reading.totals.header);
    ledger_.Count(Metric::kUnclosedExits, {is_busy.ok() && !*is_busy ? "idle" : "busy"}, 1);
    if (tell_) tell_(UnclosedExit(reading.totals, reading.bytes));
  }
  Retire(id, process, reading.just_ended || reading.state == State::kClosed);
}

void Monitor::Refresh() {
  const std::scoped_lock lock(mutex_);
  folder_.Sweep([&](const Reading& reading) { Take(reading); });
}

Snapshot Monitor::Collect() {
  Refresh();
  const std::scoped_lock lock(mutex_);
  const std::scoped_lock losses_lock(losses_mutex_);
  for (auto& [signal, count] : losses_)
    ledger_.Count(Metric::kExportLosses, {signal}, static_cast<double>(std::exchange(count, 0)));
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
  folder_.Sweep([&](const Reading& reading) { Take(reading); });
  folder_.set_path(path);
}

void Monitor::CountUndelivered(const std::string& signal, std::size_t count) {
  const std::scoped_lock lock(losses_mutex_);
  losses_[signal] += count;
}

}  // namespace opmeter::metrics
