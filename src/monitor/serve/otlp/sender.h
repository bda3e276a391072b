#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "monitor/serve/otlp/encode.h"
#include "monitor/serve/otlp/settings.h"

namespace httplib {
class Client;
}  // namespace httplib

namespace opmeter::otlp {

// Posts one signal's requests, one at a time.
class Sender {
 public:
  static Result<std::unique_ptr<Sender>> Open(const Endpoint& endpoint, const Warn& warn);
  Sender(Endpoint endpoint, Warn warn);
  ~Sender();

  std::chrono::milliseconds period() const { return endpoint_.period; }

  // Tries until the collector takes it or refuses it for good, and gives how many of its items are
  // lost. After a stop it tries once more, unless the collector has asked for a pause.
  // Nothing if it has given up after a stop, and the items are still to be sent.
  std::optional<std::size_t> Send(const Payload& payload, const std::stop_token& stop);

 private:
  using Clock = std::chrono::steady_clock;

  struct Outcome {
    std::string fault;  // Empty if all went well.
    std::size_t lost = 0;
    bool may_retry = false;
    std::optional<std::chrono::seconds> pause;  // The pause that the collector asked for.
  };

  Outcome Post(const std::string& body, std::size_t items);

  Endpoint endpoint_;
  Warn warn_;
  std::unique_ptr<httplib::Client> client_;
  std::string last_fault_;
  bool gave_up_ = false;
};

}  // namespace opmeter::otlp
