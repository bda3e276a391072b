#include "core/profile/profile.h"
#include "core/profile/words.h"

namespace opmeter {

bool IsCompilersCall(const Operator& op) {
  return IsIn(" DELEGATE_CALL _XlaRun XlaLaunch TRTEngineOp ", op.type) ||
         op.name.starts_with("{ForeignNode[");
}

}  // namespace opmeter
