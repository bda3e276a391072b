#include "runtimes/in_app.h"

namespace opmeter::tensorflow {

// TensorFlow has no hook.
constinit const InApp kInApp;

}  // namespace opmeter::tensorflow
