#pragma once

#include <string>

#include "core/profile/diagnosis.h"
#include "report/style.h"

namespace opmeter {

std::string RenderText(const Diagnosis& diagnosis, const Style& style);

}  // namespace opmeter
