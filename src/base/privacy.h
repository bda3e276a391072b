#pragma once

#include <string_view>

#include "base/text_buffer.h"

// What must stay out of recordings, reports and logs unless the user asks for it.
namespace opmeter {

inline constexpr std::string_view kMasked = "***";

// Whether a setting's name suggests a secret, as "model.auth_key" does, or its value holds such a
// setting, or is a URL with a password.
bool IsSecret(std::string_view name, std::string_view value);

// The parts of a runtime's error message that cannot quote an input's value: the node, the place in
// the runtime's source, and wording that is known to be fixed.
TextBuffer WithoutValues(std::string_view message);

}  // namespace opmeter
