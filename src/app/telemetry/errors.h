#pragma once

#include <array>
#include <source_location>
#include <string_view>

#include "base/status.h"
#include "opmeter/status.h"

namespace opmeter::telemetry {

// The public form of a status, which is reported if it is an error.
opmeter_status Publish(const Status& status, std::uint32_t session_id = 0);

// A failure of the runtime, with the name of its code, in opmeter's words. It is not reported yet.
opmeter_status RuntimeError(int code, std::string_view type, std::string_view message,
                            std::source_location where = std::source_location::current());

// The same in the runtime's own words, which may quote an input. The texts are the type, the
// message, the file and the function.
opmeter_status QuotedError(int code, const std::array<std::string_view, 4>& texts, unsigned line);

// An error as telemetry is told of it: without what may quote an input, unless that was asked for.
class ToldError {
 public:
  explicit ToldError(opmeter_status status);
  ToldError(const ToldError&) = delete;
  ToldError& operator=(const ToldError&) = delete;
  ~ToldError();

  // Null for success.
  const opmeter_error* get() const { return told_; }

 private:
  opmeter_status told_;
  bool is_copy_ = false;
};

}  // namespace opmeter::telemetry
