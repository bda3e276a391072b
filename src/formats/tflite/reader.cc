#include "formats/tflite/reader.h"

namespace opmeter::tflite {

bool Recognises(Input&) { return false; }
Result<std::vector<Profile>> Read(Input&) { return Unsupported("unwritten"); }

}  // namespace opmeter::tflite
