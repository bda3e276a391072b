#include "app/telemetry/errors.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <new>

#include "app/telemetry/providers.h"
#include "app/telemetry/recorded.h"
#include "base/atomic.h"
#include "base/os_process.h"
#include "base/panic.h"
#include "base/privacy.h"
#include "base/text_buffer.h"

namespace opmeter::telemetry {
namespace {

// One allocation holds this and, after it, the texts.
struct Error {
  opmeter_error visible;
  mutable bool reported;
  bool may_quote_inputs;
};

constinit const Error kOutOfMemory{{OPMETER_TOO_LARGE, 0, "TOO_LARGE", "out of memory", "", "", 0},
                                   true};

static_assert(OPMETER_BAD_INPUT == int{static_cast<std::uint8_t>(Code::kBadInput)} &&
              OPMETER_FAILED == int{static_cast<std::uint8_t>(Code::kFailed)} &&
              OPMETER_INTERNAL == int{static_cast<std::uint8_t>(Code::kInternal)});

const char* NameOf(int code) {
  constexpr std::array kNames = {"BAD_INPUT", "NOT_FOUND", "TOO_LARGE", "UNSUPPORTED"};
  if (code >= OPMETER_BAD_INPUT && code <= OPMETER_UNSUPPORTED)
    return kNames[code - OPMETER_BAD_INPUT];
  return code == OPMETER_INTERNAL ? "INTERNAL" : code == OPMETER_RUNTIME ? "RUNTIME" : "FAILED";
}

bool keeps_messages = false;

opmeter_status MakeError(opmeter_code code, int runtime_code,
                         const std::array<std::string_view, 4>& texts, unsigned line,
                         bool may_quote_inputs = false) {
  std::size_t size = sizeof(Error);
  for (const std::string_view text : texts) size += text.size() + 1;
  void* const memory = std::malloc(size);
  if (memory == nullptr) return &kOutOfMemory.visible;
  char* end = static_cast<char*>(memory) + sizeof(Error);
  const auto copy = [&](std::string_view text) {
    const char* const start = end;
    end = std::copy(text.begin(), text.end(), end);
    *end++ = '\0';
    return start;
  };
  return &(new (memory) Error{{code, runtime_code, copy(texts[0]), copy(texts[1]), copy(texts[2]),
                               copy(texts[3]), line},
                              false,
                              may_quote_inputs})
              ->visible;
}

}  // namespace

opmeter_status QuotedError(int code, const std::array<std::string_view, 4>& texts, unsigned line) {
  return MakeError(OPMETER_RUNTIME, code, texts, line, true);
}

ToldError::ToldError(opmeter_status status) : told_(status) {
  if (status == nullptr || !reinterpret_cast<const Error*>(status)->may_quote_inputs ||
      atomic::Load(keeps_messages) || os::TrustedNumber("OPMETER_ERROR_MESSAGES", 0) != 0)
    return;
  told_ = MakeError(
      status->code, status->runtime_code,
      {status->type, WithoutValues(status->message).view(), status->file, status->function},
      status->line);
  is_copy_ = true;
}

ToldError::~ToldError() {
  if (is_copy_) opmeter_status_free(told_);
}

opmeter_status Publish(const Status& status, std::uint32_t session_id) {
  if (status.ok()) return nullptr;
  const auto code = static_cast<opmeter_code>(status.code());
  return opmeter_status_report(
      session_id, MakeError(code, 0,
                            {NameOf(code), status.message(), status.where().file_name(),
                             status.where().function_name()},
                            status.where().line()));
}

opmeter_status RuntimeError(int code, std::string_view type, std::string_view message,
                            std::source_location where) {
  return MakeError(OPMETER_RUNTIME, code, {type, message, where.file_name(), where.function_name()},
                   where.line());
}

}  // namespace opmeter::telemetry

using namespace opmeter;
using namespace opmeter::telemetry;

opmeter_status opmeter_status_make(opmeter_code code, const char* message, const char* file,
                                   const char* function, unsigned line) {
  return MakeError(code, 0, {NameOf(code), OrEmpty(message), OrEmpty(file), OrEmpty(function)},
                   line);
}

void opmeter_status_free(opmeter_status status) {
  if (status != &kOutOfMemory.visible) std::free(const_cast<opmeter_error*>(status));
}

opmeter_status opmeter_status_report(std::uint32_t session_id, opmeter_status status) {
  if (status == nullptr || atomic::Swap(reinterpret_cast<const Error*>(status)->reported, true))
    return status;
  const ToldError told(status);
  RecordError(session_id, *told.get());
  Emit(&opmeter_provider::error, session_id, told.get());
  return status;
}

void opmeter_telemetry_keep_messages(int on) { atomic::Store(keeps_messages, on != 0); }

void opmeter_panic(const char* message, const char* file, unsigned line) {
  Panic(OrEmpty(message), file == nullptr ? "" : file, line);
}
