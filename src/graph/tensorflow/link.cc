#include "graph/tensorflow/link.h"

namespace opmeter::tensorflow {

void LinkOperators(Profile& /*profile*/, const Model& /*model*/) {}

}  // namespace opmeter::tensorflow
