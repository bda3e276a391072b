#include <utility>

#include "base/privacy.h"
#include "profile/profile.h"

namespace opmeter {

void MaskSecrets(Source& source) {
  for (auto& [name, value] : source.settings) {
    if (value != kMasked && IsSecret(name, value))
      source.secret_hashes[name] = std::hash<std::string>()(std::exchange(value, kMasked));
  }
  for (auto& [name, pair] : source.flags) {
    const std::size_t equals = pair.find('=');
    const bool is_option = name == "session-config" || name == "backend-option";
    if (is_option && equals != std::string::npos &&
        IsSecret(pair.substr(0, equals), pair.substr(equals + 1)))
      pair.replace(equals + 1, std::string::npos, kMasked);
  }
}

}  // namespace opmeter
