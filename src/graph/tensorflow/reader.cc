#include "graph/tensorflow/reader.h"

namespace opmeter::tensorflow {

bool RecognisesModel(std::string_view /*bytes*/) { return false; }
Result<Model> ReadModel(std::string_view /*bytes*/) { return Unsupported("not written"); }

}  // namespace opmeter::tensorflow
