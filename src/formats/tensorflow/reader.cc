#include "formats/tensorflow/reader.h"

namespace opmeter::tensorflow {

bool Recognises(Input&) { return false; }
Result<std::vector<Profile>> Read(Input&) { return Unsupported("unwritten"); }

}  // namespace opmeter::tensorflow
