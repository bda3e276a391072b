#include "app/telemetry/model_facts.h"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "base/privacy.h"
#include "runtimes/in_app.h"

namespace opmeter::telemetry {
namespace {

// Null if it is new and there is no room.
template <typename Entry, typename NameOf>
Entry* PlaceFor(std::span<Entry> entries, std::size_t& count, std::string_view name,
                NameOf name_of) {
  for (Entry& entry : entries.first(count)) {
    if (name_of(entry) == name) return &entry;
  }
  return count < entries.size() ? &entries[count++] : nullptr;
}

const char* KeyOf(const opmeter_pair& pair) { return pair.key; }

}  // namespace

ModelFacts::ModelFacts() {
  info = {"",
          "",
          "",
          "",
          "",
          0,
          "",
          "",
          "",
          "",
          opsets_.data(),
          0,
          metadata_.data(),
          0,
          providers_.data(),
          0,
          -1,
          settings_.data(),
          0,
          ""};
}

ModelFacts::~ModelFacts() {
  while (texts_ != nullptr) {
    void* const before = *static_cast<void**>(texts_);
    std::free(texts_);
    texts_ = before;
  }
}

const char* ModelFacts::Keep(std::string_view text) {
  void* const block = std::malloc(sizeof texts_ + text.size() + 1);
  if (block == nullptr) return "";
  *static_cast<void**>(block) = texts_;
  texts_ = block;
  char* const copy = static_cast<char*>(block) + sizeof texts_;
  *std::copy(text.begin(), text.end(), copy) = '\0';
  return copy;
}

void ModelFacts::AddOpset(std::string_view domain, std::int64_t version) {
  if (auto* place = PlaceFor<opmeter_opset>(opsets_, info.opset_count, domain,
                                            [](const opmeter_opset& one) { return one.domain; }))
    *place = {Keep(domain), version};
}

void ModelFacts::AddMetadata(std::string_view key, std::string_view value) {
  if (auto* place = PlaceFor<opmeter_pair>(metadata_, info.metadata_count, key, KeyOf))
    *place = {Keep(key), Keep(IsSecret(key, value) ? kMasked : value)};
}

void ModelFacts::AddSetting(std::string_view key, std::string_view value) {
  if (auto* place = PlaceFor<opmeter_pair>(settings_, info.setting_count, key, KeyOf))
    *place = {Keep(key), Keep(value)};
}

void ModelFacts::AddProvider(std::string_view name) {
  if (auto* place = PlaceFor<const char*>(providers_, info.provider_count, name,
                                          [](const char* one) { return one; }))
    *place = Keep(name);
}

void ReadModelFacts(std::string_view bytes, ModelFacts& facts) {
  for (const InApp* runtime : kInApps) {
    if (runtime->read_model != nullptr) runtime->read_model(bytes, facts);
  }
}

}  // namespace opmeter::telemetry
