#pragma once

#include "hooks/onnxruntime/api.h"
#include "telemetry/session.h"

namespace opmeter::hooks::ort {

// Without the plugin: the session's own profiler, for its first few runs. Its file is read into the
// recording and removed.
class FirstRuns {
 public:
  FirstRuns() = default;
  FirstRuns(const FirstRuns&) = delete;
  FirstRuns& operator=(const FirstRuns&) = delete;

  Status Start(const Api& api, abi::Options* options);

  // Whether this run is profiled. If so, Leave must follow it.
  bool Enter();
  void Leave(const Api& api, abi::Session* runtime_session, opmeter_session& session);

  // The runtime's session may be gone. If so, it has written its file.
  void Close(opmeter_session& session);

 private:
  TextBuffer folder_;
  std::int64_t process_ = 0;
  Lock lock_;
  bool is_on_ = false;
  int running_ = 0;
  int finished_ = 0;
};

// Adds the operators in the text of a profile to a model's totals.
void ReadProfile(std::string_view json, recorder::Recording& recording, std::uint8_t model);

}  // namespace opmeter::hooks::ort
