#include "app/recorder/process.h"

#include <array>
#include <cinttypes>

#include "base/atomic.h"
#include "base/hash.h"
#include "base/os.h"

namespace opmeter::recorder {
namespace {

std::uint64_t salt = 0;

}  // namespace

TextBuffer ProcessIdentity() {
  if (atomic::Load(salt) == 0) {
    // The address differs between machines that start one program at one moment.
    const std::array<std::uint64_t, 2> moment = {static_cast<std::uint64_t>(os::UnixNanos()),
                                                 reinterpret_cast<std::uintptr_t>(&salt)};
    atomic::Replace(salt, 0, Hash({reinterpret_cast<const char*>(moment.data()), sizeof moment}));
  }
  return std::move(
      TextBuffer().Print("%" PRId64 "-%016" PRIx64, os::ProcessId(), atomic::Load(salt)));
}

void ForgetIdentity() { salt = 0; }

ProcessFacts::ProcessFacts()
    : machine_(os::ReadMachine()),
      id_(ProcessIdentity()),
      info_{id_.c_str(),
            os::ProcessId(),
            machine_.program.c_str(),
            machine_.host.c_str(),
            machine_.system.c_str(),
            machine_.architecture.c_str(),
            machine_.processor.c_str(),
            machine_.usable_cores,
            machine_.core_quota,
            OPMETER_VERSION} {}

void Write(const opmeter_process_info& process, JsonWriter& json) {
  // In whole numbers, since the app's locale may write a comma for the point.
  const auto thousandths = static_cast<int>(process.core_quota * 1000);
  const TextBuffer quota =
      std::move(TextBuffer().Print("%d.%03d", thousandths / 1000, thousandths % 1000));
  json.Text("id", process.id)
      .Number("pid", process.pid)
      .Text("program", process.program)
      .Text("host", process.host)
      .Text("system", process.system)
      .Text("architecture", process.architecture)
      .Text("processor", process.processor)
      .Number("usable_cores", process.usable_cores)
      .Raw("core_quota", thousandths > 0 ? quota.view() : "null")
      .Text("opmeter_version", process.opmeter_version);
}

}  // namespace opmeter::recorder
