#include "monitor/serve/otlp/exporter.h"

#include <algorithm>

namespace opmeter::otlp {

bool Exporter::Enqueue(metrics::Event event) {
  constexpr std::chrono::seconds kPatience(1);
  std::unique_lock lock(mutex_);
  is_stalled_ = is_stalled_ || !changed_.wait_for(lock, kPatience, [&] {
    return queue_.size() < settings_.most_queued;
  });
  if (is_stalled_) return false;
  queue_.push_back(std::move(event));
  if (queue_.size() >= settings_.most_in_batch) changed_.notify_all();
  return true;
}

void Exporter::SendMetrics(const std::stop_token& stop, metrics::Monitor& monitor) {
  Moment before = monitor.exported();
  for (bool is_last = false; !is_last;) {
    const auto next = std::chrono::steady_clock::now() + metrics_->period();
    is_last = stop.stop_requested();
    Moment now{monitor.Collect(), metrics::UnixNow()};
    const std::optional<std::size_t> lost = metrics_->Send(Encode(now, before, settings_), stop);
    if (!lost) return;
    monitor.CountUndelivered("metrics", *lost);
    before = std::move(now);
    monitor.SetExported(before);
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, stop, next, [] { return false; });
  }
}

void Exporter::SendLogs(const std::stop_token& stop, metrics::Monitor& monitor) {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, stop, logs_->period(),
                      [&] { return queue_.size() >= settings_.most_in_batch; });
    if (queue_.empty() && stop.stop_requested()) return;
    const auto end = queue_.begin() +
                     static_cast<std::ptrdiff_t>(std::min(queue_.size(), settings_.most_in_batch));
    const std::vector batch(std::move_iterator(queue_.begin()), std::move_iterator(end));
    queue_.erase(queue_.begin(), end);
    is_stalled_ = false;
    changed_.notify_all();
    lock.unlock();
    const std::optional<std::size_t> lost =
        batch.empty() ? 0 : logs_->Send(Encode(batch, settings_), stop);
    if (lost) {
      monitor.CountUndelivered("logs", *lost);
    } else {
      monitor.KeepUnsent(batch);
    }
  }
}

Status Exporter::Start(metrics::Monitor& monitor) {
  if (settings_.metrics) {
    OPMETER_ASSIGN(metrics_, Sender::Open(*settings_.metrics, warn_));
  }
  if (settings_.logs) {
    OPMETER_ASSIGN(logs_, Sender::Open(*settings_.logs, warn_));
  }
  if (metrics_)
    threads_.emplace_back([&](const std::stop_token& stop) { SendMetrics(stop, monitor); });
  if (!logs_) return {};
  threads_.emplace_back([&](const std::stop_token& stop) { SendLogs(stop, monitor); });
  monitor.TellUnsent();
  return {};
}

void Exporter::Stop() {
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
}

}  // namespace opmeter::otlp
