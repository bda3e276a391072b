#include "runtimes/tensorflow/session.h"

namespace opmeter::tensorflow {

Result<std::unique_ptr<Runtime>> Load(const std::string& /*path*/) {
  return Unsupported("not written");
}

}  // namespace opmeter::tensorflow
