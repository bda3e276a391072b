// Scopes, owners and a provider class over the C API, for C++17. It needs no exceptions and no
// RTTI.
#ifndef OPMETER_OPMETER_HPP_
#define OPMETER_OPMETER_HPP_

#include <exception>
#include <memory>

#include "opmeter/opmeter.h"

namespace opmeter {
inline namespace v1 {

inline const bool kIsNamedToTelemetry = (opmeter_telemetry_language("C++"), true);

struct Release {
  void operator()(opmeter_status status) const { opmeter_status_free(status); }
  void operator()(opmeter_session* session) const { opmeter_session_close(session); }
};
using OwnedStatus = std::unique_ptr<const opmeter_error, Release>;
using OwnedSession = std::unique_ptr<opmeter_session, Release>;

#if defined(__cpp_exceptions)
class Exception : public std::exception {
 public:
  explicit Exception(opmeter_status status) : error_(status, Release()) {}
  const opmeter_error& error() const { return *error_; }
  const char* what() const noexcept override { return error_->message; }

 private:
  std::shared_ptr<const opmeter_error> error_;
};

inline void ThrowIfError(opmeter_status status) {
  if (status != nullptr) throw Exception(status);
}
#endif

// An event from here to the end of the scope.
class Scope {
 public:
  explicit Scope(opmeter_tag& tag, uint16_t type = OPMETER_EVENT_DEFAULT, uint64_t metadata1 = 0,
                 uint64_t metadata2 = 0)
      : event_(opmeter_event_begin(&tag, static_cast<uint16_t>(type | OPMETER_EVENT_NESTED),
                                   metadata1, metadata2)) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() { opmeter_event_end(event_); }

 private:
  opmeter_event event_;
};

// A run from here to the end of the scope. It has failed if an exception ends that.
class RunScope {
 public:
  explicit RunScope(opmeter_session* session, const char* shape = nullptr) {
    opmeter_run_begin(session, shape, &run_);
  }
  RunScope(const RunScope&) = delete;
  RunScope& operator=(const RunScope&) = delete;
  ~RunScope() {
    const bool threw = Unwinding() > unwinding_;
    End(OwnedStatus(threw ? OPMETER_ERROR(OPMETER_FAILED, "an exception ended the run") : nullptr)
            .get());
  }

  void End(opmeter_status failure) { opmeter_run_end(&run_, failure); }

 private:
  static int Unwinding() {
#if defined(__cpp_exceptions)
    return std::uncaught_exceptions();
#else
    return 0;
#endif
  }

  opmeter_run run_;
  int unwinding_ = Unwinding();
};

// Override what you want to hear of, and give c() to opmeter_telemetry_add. Remove it before it is
// destroyed. An exception that leaves an override is dropped.
class Provider {
 public:
  Provider() = default;
  Provider(const Provider&) = delete;
  Provider& operator=(const Provider&) = delete;

  const opmeter_provider* c() const { return &table_; }

  virtual void Process(const opmeter_process_info* /*process*/) {}
  virtual void Language(const char* /*front_end*/) {}
  virtual void SessionStarting(uint32_t /*session_id*/) {}
  virtual void SessionCreated(uint32_t /*session_id*/, const opmeter_model_info* /*model*/,
                              uint64_t /*load_ns*/) {}
  virtual void Device(uint32_t /*session_id*/, const opmeter_device* /*device*/) {}
  virtual void EvaluationStart(uint32_t /*session_id*/) {}
  virtual void EvaluationStop(uint32_t /*session_id*/, const opmeter_evaluation* /*evaluation*/) {}
  virtual void Runs(uint32_t /*session_id*/, uint64_t /*count*/, uint64_t /*nanoseconds*/) {}
  virtual void SessionClosed(uint32_t /*session_id*/) {}
  virtual void Error(uint32_t /*session_id*/, const opmeter_error* /*error*/) {}

 protected:
  ~Provider() = default;

 private:
  template <auto kMethod, typename... Arguments>
  static void Call(void* self, Arguments... arguments) {
#if defined(__cpp_exceptions)
    try {
      (static_cast<Provider*>(self)->*kMethod)(arguments...);
    } catch (...) {  // NOLINT(bugprone-empty-catch): nothing may cross the C ABI.
    }
#else
    (static_cast<Provider*>(self)->*kMethod)(arguments...);
#endif
  }

  opmeter_provider table_ = {sizeof table_,
                             this,
                             Call<&Provider::Process>,
                             Call<&Provider::Language>,
                             Call<&Provider::SessionStarting>,
                             Call<&Provider::SessionCreated>,
                             Call<&Provider::Device>,
                             Call<&Provider::EvaluationStart>,
                             Call<&Provider::EvaluationStop>,
                             Call<&Provider::Runs>,
                             Call<&Provider::SessionClosed>,
                             Call<&Provider::Error>};
};

}  // namespace v1
}  // namespace opmeter

// One of the app's stages, to the end of the block: OPMETER_SCOPE("decode");
#define OPMETER_SCOPE(literal) OPMETER_SCOPE_AT_(literal, __LINE__)
#define OPMETER_SCOPE_AT_(literal, line) OPMETER_SCOPE_NAMED_(literal, line)
#define OPMETER_SCOPE_NAMED_(literal, line)                \
  static opmeter_tag opmeter_tag_##line = {"" literal, 0}; \
  const ::opmeter::Scope opmeter_scope_##line(opmeter_tag_##line)

#endif
