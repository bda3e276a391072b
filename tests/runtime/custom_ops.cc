// A real custom-operator library, whose operators in the domain "test" behave as faulty ones do.
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "runtimes/onnxruntime/abi.h"

namespace {

namespace ort = opmeter::onnxruntime::abi;

struct Domain;
struct Context;

// The start of OrtCustomOp, which is all that its version 8 has.
struct CustomOp {
  std::uint32_t version;
  void* (*create_kernel)(const CustomOp*, const void* api, const void* info);
  const char* (*name)(const CustomOp*);
  const char* (*provider)(const CustomOp*);
  int (*input_type)(const CustomOp*, std::size_t);
  std::size_t (*input_count)(const CustomOp*);
  int (*output_type)(const CustomOp*, std::size_t);
  std::size_t (*output_count)(const CustomOp*);
  void (*compute)(void* kernel, Context*);
  void (*destroy_kernel)(void*);
  int (*input_is_optional)(const CustomOp*, std::size_t);
  int (*output_is_optional)(const CustomOp*, std::size_t);
};

struct Operator : CustomOp {
  const char* type;
  void (*act)();
};

constexpr ort::Slot<ort::Error*(const char*, Domain**)> kCreateDomain{26};
constexpr ort::Slot<ort::Error*(Domain*, const CustomOp*)> kAddToDomain{27};
constexpr ort::Slot<ort::Error*(ort::Options*, Domain*)> kAddDomain{28};
constexpr ort::Slot<ort::Error*(Context*, std::size_t, const std::int64_t*, std::size_t,
                                ort::Value**)>
    kGetOutput{91};

void* const* table = nullptr;

template <typename Signature>
void Call(ort::Slot<Signature> slot, auto... arguments) {
  if (reinterpret_cast<Signature*>(table[slot.index])(arguments...) != nullptr) std::abort();
}

void Compute(void* kernel, Context* context) {
  static_cast<const Operator*>(kernel)->act();
  const std::int64_t size = 1;
  ort::Value* output = nullptr;
  Call(kGetOutput, context, 0, &size, 1, &output);
}

Operator Make(const char* type, void (*act)()) {
  const auto float32 = [](const CustomOp*, std::size_t) { return 1; };
  const auto one = [](const CustomOp*) -> std::size_t { return 1; };
  const auto no = [](const CustomOp*, std::size_t) { return 0; };
  return {{8,
           [](const CustomOp* op, const void*, const void*) -> void* {
             return const_cast<CustomOp*>(op);
           },
           [](const CustomOp* op) { return static_cast<const Operator*>(op)->type; },
           [](const CustomOp*) -> const char* { return nullptr; }, float32, one, float32, one,
           Compute, [](void*) {}, no, no},
          type,
          act};
}

void Crash() {
  std::fputs("last \x1b[31mwords\n", stderr);
  std::raise(SIGSEGV);
}

void CheckTelemetryIsOff() {
  const char* value = std::getenv("ORT_DISABLE_TELEMETRY");
  if (value == nullptr || *value != '1') std::abort();
}

}  // namespace

extern "C" [[gnu::visibility("default")]] ort::Error* RegisterCustomOps(ort::Options* options,
                                                                        const ort::Base* base) {
  static const std::array kOperators = {Make("Nap", [] { usleep(2000); }),
                                        Make("Hang", [] { sleep(3600); }),
                                        Make("Slow", [] { sleep(1); }),
                                        Make("Crash", Crash),
                                        Make("Exit", [] { std::_Exit(7); }),
                                        Make("Print",
                                             [] {
                                               std::puts("noise");
                                               std::fflush(stdout);
                                             }),
                                        Make("NoTelemetry", CheckTelemetryIsOff)};
  table = base->table(ort::kOldestVersion);
  Domain* domain = nullptr;
  Call(kCreateDomain, "test", &domain);
  for (const Operator& op : kOperators) Call(kAddToDomain, domain, &op);
  Call(kAddDomain, options, domain);
  return nullptr;
}
