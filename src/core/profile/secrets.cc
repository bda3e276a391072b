#include <algorithm>
#include <utility>

#include "base/privacy.h"
#include "core/profile/profile.h"

namespace opmeter {

void MaskSecrets(Source& source) {
  for (auto& [name, value] : source.settings) {
    if (value != kMasked && IsSecret(name, value))
      source.secret_hashes[name] = std::hash<std::string>()(std::exchange(value, kMasked));
  }
  // A flag of KEY=VALUE is an option of the runtime if a setting is named for that key.
  for (auto& [name, pair] : source.flags) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos) continue;
    const auto is_its_secret = [ending = ":" + pair.substr(0, equals)](const Setting& setting) {
      return setting.value == kMasked && setting.name.ends_with(ending);
    };
    if (std::ranges::any_of(source.settings, is_its_secret))
      pair.replace(equals + 1, std::string::npos, kMasked);
  }
}

}  // namespace opmeter
