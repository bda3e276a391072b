#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>

#include "monitor/metrics/monitor.h"
#include "monitor/serve/otlp/sender.h"

namespace opmeter::otlp {

// Sends metrics and logs, each on a thread of its own, so that a collector holds up nothing else.
// While it is down, this keeps one request of each signal and a queue of fixed length.
class Exporter {
 public:
  Exporter(Settings settings, Warn warn) : settings_(std::move(settings)), warn_(std::move(warn)) {}

  bool wants_events() const { return settings_.logs.has_value(); }
  // False if the queue is full. It first waits a moment for room, unless that has just been in
  // vain.
  bool Enqueue(metrics::Event event);

  // The monitor must last until Stop has returned.
  Status Start(metrics::Monitor& monitor);
  // Sends what is left, if the collector will take it at the first try.
  void Stop();

 private:
  void SendMetrics(const std::stop_token& stop, metrics::Monitor& monitor);
  void SendLogs(const std::stop_token& stop, metrics::Monitor& monitor);

  Settings settings_;
  Warn warn_;
  std::unique_ptr<Sender> metrics_;
  std::unique_ptr<Sender> logs_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<metrics::Event> queue_;
  bool is_stalled_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace opmeter::otlp
