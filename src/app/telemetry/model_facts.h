#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "opmeter/telemetry.h"

namespace opmeter::telemetry {

// An opmeter_model_info that owns its texts. What finds no room in a list is left out.
class ModelFacts {
 public:
  ModelFacts();
  ModelFacts(const ModelFacts&) = delete;
  ModelFacts& operator=(const ModelFacts&) = delete;
  ~ModelFacts();

  // A copy that lasts as long as this.
  const char* Keep(std::string_view text);

  // Each replaces one of the same name.
  void AddOpset(std::string_view domain, std::int64_t version);
  void AddMetadata(std::string_view key, std::string_view value);
  void AddSetting(std::string_view key, std::string_view value);
  void AddProvider(std::string_view name);

  opmeter_model_info info;

 private:
  void* texts_ = nullptr;  // Each starts with a pointer to the one before.
  std::array<opmeter_opset, 32> opsets_{};
  std::array<opmeter_pair, 64> metadata_{};
  std::array<opmeter_pair, 8> settings_{};
  std::array<const char*, 16> providers_{};
};

// Adds what a model's bytes say, as far as some runtime's part of the library can read them.
void ReadModelFacts(std::string_view bytes, ModelFacts& facts);

}  // namespace opmeter::telemetry
