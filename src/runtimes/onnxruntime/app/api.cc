#include "runtimes/onnxruntime/app/api.h"

#include <array>
#include <cstdlib>
#include <cstring>

#include "app/telemetry/errors.h"

namespace opmeter::hooks::ort {

Result<Api> Api::Of(const OrtApiBase* runtime) {
  if (runtime == nullptr)
    return BadInput("the runtime is null; pass the result of OrtGetApiBase()");
  const abi::Base& base = *As<const abi::Base>(runtime);
  Api api;
  api.version_ = base.version();
  if (const char* const point = std::strchr(api.version_, '.'))
    api.minor_ = std::strtoul(point + 1, nullptr, 10);
  if (api.minor_ >= abi::kOldestVersion) api.table_ = base.table(api.minor_);
  if (api.table_ == nullptr)
    return Unsupported(TextBuffer()
                           .Print("this is ONNX Runtime %s; opmeter needs 1.%u or later",
                                  api.version_, abi::kOldestVersion)
                           .view());
  OPMETER_CHECK(api.Try(abi::kGetAllocatorWithDefaultOptions, &api.allocator_));
  return api;
}

opmeter_status Api::ToStatus(const abi::Error* error, std::source_location where) const {
  constexpr std::array kNames = {"OK",
                                 "FAIL",
                                 "INVALID_ARGUMENT",
                                 "NO_SUCHFILE",
                                 "NO_MODEL",
                                 "ENGINE_ERROR",
                                 "RUNTIME_EXCEPTION",
                                 "INVALID_PROTOBUF",
                                 "MODEL_LOADED",
                                 "NOT_IMPLEMENTED",
                                 "INVALID_GRAPH",
                                 "EP_FAIL",
                                 "MODEL_LOAD_CANCELED",
                                 "MODEL_REQUIRES_COMPILATION",
                                 "NOT_FOUND"};
  if (error == nullptr) return nullptr;
  const int code = (*this)[abi::kGetErrorCode](error);
  const TextBuffer unknown = std::move(TextBuffer().Print("CODE_%d", code));
  return telemetry::QuotedError(
      code,
      {code >= 0 && code < std::ssize(kNames) ? kNames[code] : unknown.view(),
       OrEmpty((*this)[abi::kGetErrorMessage](error)), where.file_name(), where.function_name()},
      where.line());
}

TextBuffer Api::Take(char* text) const {
  TextBuffer copy(OrEmpty(text));
  if (text != nullptr) Try(abi::kAllocatorFree, allocator_, text);
  return copy;
}

}  // namespace opmeter::hooks::ort
