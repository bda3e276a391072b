#pragma once

#include <memory>
#include <string>

#include "runtimes/session.h"

namespace opmeter::tensorflow {

Result<std::unique_ptr<Runtime>> Load(const std::string& path);

}  // namespace opmeter::tensorflow
