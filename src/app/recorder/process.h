#pragma once

#include "base/json_writer.h"
#include "base/os_process.h"
#include "opmeter/telemetry.h"

namespace opmeter::recorder {

// This process as it is now.
class ProcessFacts {
 public:
  ProcessFacts();
  const opmeter_process_info& info() const { return info_; }

 private:
  os::Machine machine_;
  TextBuffer id_;
  opmeter_process_info info_;
};

// The same throughout a process, and never another's.
TextBuffer ProcessIdentity();
// In a forked child.
void ForgetIdentity();

void Write(const opmeter_process_info& process, JsonWriter& json);

}  // namespace opmeter::recorder
