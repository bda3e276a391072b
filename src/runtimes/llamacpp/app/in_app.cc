#include "runtimes/in_app.h"

namespace opmeter::llamacpp {

constinit const InApp kInApp;

}  // namespace opmeter::llamacpp
