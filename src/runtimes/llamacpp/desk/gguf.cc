#include "runtimes/llamacpp/desk/gguf.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "core/profile/words.h"

namespace opmeter::llamacpp {
namespace {

// Past the end, everything reads as 0 or empty, and the cursor has failed.
class GgufCursor {
 public:
  explicit GgufCursor(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  std::size_t left() const { return rest_.size(); }
  void Fail() { Take(rest_.size() + 1); }

  std::string_view Take(std::uint64_t size) {
    ok_ &= size <= rest_.size();
    const std::string_view taken = ok_ ? rest_.substr(0, size) : "";
    rest_.remove_prefix(ok_ ? size : rest_.size());
    return taken;
  }
  std::uint64_t Number(std::size_t size) {
    std::uint64_t number = 0;
    const std::string_view bytes = Take(size);
    std::memcpy(&number, bytes.data(), bytes.size());
    return number;
  }
  std::string_view Text() { return Take(Number(8)); }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

struct GgufValue {
  std::uint64_t number = 0;  // Of an array, its length.
  std::string_view text;
};

GgufValue ReadValue(GgufCursor& cursor, std::uint64_t type, int depth = 0) {
  constexpr std::uint64_t kString = 8;
  constexpr std::uint64_t kArray = 9;
  constexpr int kDeepest = 4;
  constexpr std::array<std::size_t, 13> kSizes = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
  if (type >= kSizes.size() || depth > kDeepest) {
    cursor.Fail();
    return {};
  }
  if (type == kString) return {.text = cursor.Text()};
  if (type != kArray) return {cursor.Number(kSizes[type])};
  const std::uint64_t element = cursor.Number(4);
  const std::uint64_t count = cursor.Number(8);
  for (std::uint64_t i = 0; i < count && cursor.ok(); ++i) ReadValue(cursor, element, depth + 1);
  return {count};
}

// Gives where the last weight starts, from the start of the weights.
std::uint64_t ReadWeights(GgufCursor& cursor, std::uint64_t count, Graph& graph) {
  constexpr std::uint64_t kMostAxes = 4;
  std::uint64_t last = 0;
  for (std::uint64_t i = 0; i < count && cursor.ok(); ++i) {
    Shape& shape = graph.constants[std::string(cursor.Text())];
    const std::uint64_t rank = cursor.Number(4);
    if (rank > kMostAxes) cursor.Fail();
    shape.resize(std::min(rank, kMostAxes));
    for (std::int64_t& size : shape) size = static_cast<std::int64_t>(cursor.Number(8) & INT64_MAX);
    cursor.Take(4);
    last = std::max(last, cursor.Number(8));
  }
  return last;
}

using GgufFacts = std::map<std::string_view, GgufValue, std::less<>>;

Status RefuseOtherKinds(GgufFacts& facts, const std::string& architecture) {
  if (facts["split.no"].number > 0)
    return BadInput("it is not the first part of a split model; give the first part");
  const std::string_view kind = facts["general.type"].text;
  const auto causal = facts.find(architecture + ".attention.causal");
  const auto pooling = facts.find(architecture + ".pooling_type");
  if ((kind.empty() || kind == "model") && !architecture.empty() &&
      !IsIn(" clip t5 t5encoder ", architecture) &&
      (pooling == facts.end() || pooling->second.number == 0) &&
      (causal == facts.end() || causal->second.number != 0))
    return {};
  return Unsupported(
      fmt::format("it holds no decoder that generates text (its kind is \"{:.40}\", and its "
                  "architecture \"{:.40}\"), and opmeter runs only text decoders on llama.cpp",
                  kind, architecture));
}

}  // namespace

Result<Model> ReadGguf(std::string_view bytes) {
  GgufCursor cursor(bytes.substr(4));
  if (const std::uint64_t version = cursor.Number(4); cursor.ok() && version != 2 && version != 3)
    return Unsupported(
        "its GGUF version is not 2 or 3 in little-endian order; convert the model again");
  const std::uint64_t weights = cursor.Number(8);
  GgufFacts facts;
  for (std::uint64_t left = cursor.Number(8); left > 0 && cursor.ok(); --left) {
    const std::string_view key = cursor.Text();
    facts[key] = ReadValue(cursor, cursor.Number(4));
  }
  Model model;
  if (const std::uint64_t last = ReadWeights(cursor, weights, model.graph);
      !cursor.ok() || last > cursor.left())
    return BadInput("it is cut short or damaged; download or convert it again");
  const std::string architecture(facts["general.architecture"].text);
  OPMETER_TRY(RefuseOtherKinds(facts, architecture));
  const auto count = [&](const std::string& key) {
    const auto found = facts.find(key);
    return found == facts.end()
               ? 0
               : std::min<std::int64_t>(found->second.number & INT64_MAX, INT32_MAX);
  };
  Decoder& decoder = model.decoder.emplace();
  decoder.longest_context = count(architecture + ".context_length");
  decoder.vocabulary =
      std::max(count("tokenizer.ggml.tokens"), count(architecture + ".vocab_size"));
  if (decoder.vocabulary == 0) return BadInput("it has no vocabulary; convert it again");
  model.external_files.resize(std::clamp<std::int64_t>(count("split.count"), 1, UINT16_MAX) - 1);
  return model;
}

void NameOtherParts(Model& model, const std::filesystem::path& path) {
  const std::string own = path.filename();
  const std::size_t parts = model.external_files.size() + 1;
  for (std::size_t part = 2; part <= parts; ++part) {
    model.external_files[part - 2] =
        fmt::format("{}-{:05}-of-{:05}.gguf", own.substr(0, own.rfind("-00001-of-")), part, parts);
  }
}

}  // namespace opmeter::llamacpp
