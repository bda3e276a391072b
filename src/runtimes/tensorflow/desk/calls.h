#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "core/graph/graph.h"

namespace opmeter::tensorflow {

// What to feed and fetch, given the values of --signature and --output-name, which may be empty.
Result<Signature> ChooseCall(const Model& model, const std::string& signature,
                             const std::vector<std::string>& output_names);

bool HasVariables(const Model& model);

}  // namespace opmeter::tensorflow
