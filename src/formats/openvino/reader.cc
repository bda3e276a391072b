#include "formats/openvino/reader.h"

namespace opmeter::openvino {

bool Recognises(Input&) { return false; }
Result<std::vector<Profile>> Read(Input&) { return Unsupported("unwritten"); }
bool Join(Profile&, const Profile&) { return false; }

}  // namespace opmeter::openvino
