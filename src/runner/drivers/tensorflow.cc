#include "runner/drivers/driver.h"

namespace opmeter {

const Driver kTensorFlowDriver = {RuntimeKind::kTensorFlow,
                                  {.name = "tensorflow",
                                   .title = "TensorFlow",
                                   .wheel = "tensorflow",
                                   .folder = "tensorflow",
                                   .library = "libtensorflow_cc.so",
                                   .oldest_wheel = "2.12"}};

}  // namespace opmeter
