#pragma once

#include "app/hooks/by_handle.h"
#include "runtimes/onnxruntime/app/hook.h"

// A copy of the runtime's table whose entries hook every session, for `opmeter record`.
namespace opmeter::hooks::ort {

extern const OrtApiBase* real_base;
extern Api real;
extern ByHandle<opmeter_session*> hooked_sessions;

template <typename Signature>
void Replace(void** table, abi::Slot<Signature> slot, std::type_identity_t<Signature>* function) {
  table[slot.index] = reinterpret_cast<void*>(function);
}

void InterposeRuns(void** table);

}  // namespace opmeter::hooks::ort
