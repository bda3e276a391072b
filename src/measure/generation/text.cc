#include "measure/generation/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <ranges>

#include "core/io/input.h"
#include "core/io/utf8.h"
#include "runtimes/steps.h"

namespace opmeter {
namespace {

using Tokens = std::vector<std::int32_t>;

Result<std::string> ReadText(const std::filesystem::path& path) {
  constexpr std::size_t kMostBytes = std::size_t{1} << 20;
  OPMETER_ASSIGN(Input input, Input::Open(path));
  OPMETER_ASSIGN(std::string_view start, input.Peek(kMostBytes + 1));
  if (start.size() > kMostBytes) {
    // It is cut between two characters.
    std::size_t end = kMostBytes;
    while (end > kMostBytes - 3 && (start[end] & 0xc0) == 0x80) --end;
    start = start.substr(0, end);
  }
  if (start.find('\0') != start.npos || ValidUtf8(start) != start)
    return BadInput("the file is not UTF-8 text; save it as UTF-8");
  return boost::replace_all_copy(std::string(start), "\r\n", "\n");
}

Result<Tokens> Tokenise(const Setup& setup, const std::string& text) {
  if (const auto own = setup.driver->models.tokenise) return own(setup.config().model, text);
  OPMETER_ASSIGN(LoadedWorker side, Load(setup, setup.load));
  OPMETER_ASSIGN(agent::Tokens tokens, side.worker.Ask(agent::Tokenise{text}));
  return std::move(tokens.ids);
}

constexpr std::size_t kMostSteps = 512;

// Over the tokens that are stepped through. One tokenizer may start with a mark of its own.
bool AreOfOneTokenizer(const Tokens& a, const Tokens& b) {
  const auto holds = [](const Tokens& whole, const Tokens& other) {
    return !std::ranges::search(whole, other | std::views::take(kMostSteps)).empty();
  };
  return holds(a, b) || holds(b, a);
}

std::size_t CountSteps(std::span<const Setup* const> sides, std::span<const std::int32_t> text) {
  std::size_t count = std::min(text.size(), kMostSteps);
  for (const Setup* side : sides) {
    const std::int64_t longest = side->config().decoder.value_or(Decoder()).longest_context;
    if (longest > 0) count = std::min<std::size_t>(count, longest);
  }
  return count;
}

Result<LoadedWorker> StartOnText(const Setup& setup, std::span<const std::int32_t> text) {
  const Setup* const decoding = setup.Of(Phase::kDecode);
  OPMETER_CHECK(decoding != nullptr);
  OPMETER_ASSIGN(LoadedWorker side, Load(*decoding, decoding->load));
  OPMETER_TRY(side.worker.SetInputs(TensorsOfSteps(text, std::ssize(text), 0)));
  return side;
}

// In one exchange with the agent.
constexpr std::size_t kStepsAtOnce = 32;

}  // namespace

Result<std::vector<Tensor>> NextLogits(Worker& worker, std::size_t steps) {
  std::vector<Tensor> rows;
  Script script;
  for (std::size_t step = 0; step < steps; ++step) {
    script.Ask(worker, agent::GiveOutputs{}, [&](agent::Outputs outputs) {
      rows.push_back(outputs.tensors.size() == 1 ? std::move(outputs.tensors[0]) : Tensor());
    });
  }
  script.Pause(worker);
  OPMETER_TRY(std::move(script).Run());
  OPMETER_CHECK(std::ranges::all_of(rows, [&](const Tensor& row) {
    return row.name == Steps::kLogits && row.type == ElementType::kFloat32 && !row.bytes.empty() &&
           row.shape.size() == 1 && row.shape == rows[0].shape;
  }));
  return rows;
}

std::vector<Tensor> TensorsOfSteps(std::span<const std::int32_t> ids, std::int64_t rows,
                                   std::int64_t past) {
  return {
      {Steps::kTokens,
       ElementType::kInt32,
       {rows, std::ssize(ids) / rows},
       {reinterpret_cast<const char*>(ids.data()), ids.size_bytes()}},
      {Steps::kPast, ElementType::kInt64, {}, {reinterpret_cast<const char*>(&past), sizeof past}}};
}

Result<Tokens> TokeniseFile(const std::filesystem::path& path, std::span<const Setup* const> sides,
                            std::int64_t vocabulary) {
  OPMETER_ASSIGN(const std::string text, ReadText(path));
  if (text.empty()) return BadInput("the file is empty");
  Tokens chosen;
  Status missing;
  for (const Setup* side : sides) {
    if (side != sides[0] && side->config().model == sides[0]->config().model) continue;
    Result<Tokens> own = Tokenise(*side, text).WithContext(side->config().model);
    if (!own.ok() && own.status().code() != Code::kNotFound) return own;
    if (!own.ok()) {
      missing = std::move(own).status();
    } else if (chosen.empty()) {
      chosen = *std::move(own);
    } else if (!AreOfOneTokenizer(chosen, *own)) {
      return BadInput(
          "the two models' tokenizers split the text differently, so their outputs cannot be "
          "compared; leave out --text");
    }
  }
  if (chosen.empty())
    return missing.ok() ? BadInput("the text gives no token") : std::move(missing);
  if (const auto [least, most] = std::ranges::minmax(chosen); least < 0 || most >= vocabulary) {
    return BadInput(fmt::format("the tokenizer gives the id {}, and the model has {} tokens",
                                least < 0 ? least : most, vocabulary));
  }
  return chosen;
}

Result<Tensor> LogitsOfText(const Setup& setup, std::span<const std::int32_t> text) {
  text = text.first(CountSteps(std::array{&setup}, text));
  OPMETER_ASSIGN(LoadedWorker side, StartOnText(setup, text));
  Tensor all{Steps::kLogits, ElementType::kFloat32};
  for (std::size_t done = 0; done < text.size(); done += kStepsAtOnce) {
    OPMETER_ASSIGN(const std::vector<Tensor> rows,
                   NextLogits(side.worker, std::min(kStepsAtOnce, text.size() - done)));
    OPMETER_CHECK(done == 0 || rows[0].shape[0] == all.shape[1]);
    all.shape = {std::ssize(text), rows[0].shape[0]};
    for (const Tensor& row : rows) all.bytes += row.bytes;
  }
  return all;
}

Result<OutputComparison> CompareOnText(const Both<const Setup*>& sides,
                                       std::span<const std::int32_t> text, Nanos time,
                                       const ProgressReport& progress) {
  constexpr std::size_t kEnough = 128;
  text = text.first(CountSteps(sides, text));
  OPMETER_ASSIGN(LoadedWorker a, StartOnText(*sides[0], text).WithContext("A"));
  OPMETER_ASSIGN(LoadedWorker b, StartOnText(*sides[1], text).WithContext("B"));
  OutputComparison outputs;
  double divergences = 0;
  for (const Nanos start = Now();
       outputs.samples < text.size() && (outputs.samples < kEnough || Now() - start < time);) {
    progress("comparing outputs",
             static_cast<double>(outputs.samples) / static_cast<double>(text.size()));
    const std::size_t steps = std::min(kStepsAtOnce, text.size() - outputs.samples);
    OPMETER_ASSIGN(const auto first, NextLogits(a.worker, steps).WithContext("A"));
    OPMETER_ASSIGN(const auto second, NextLogits(b.worker, steps).WithContext("B"));
    for (std::size_t i = 0; i < steps; ++i, ++outputs.samples) {
      outputs.differences.Add({first[i]}, {second[i]});
      if (outputs.differences.shared[0].problem.empty())
        divergences += Divergence(first[i], second[i]);
    }
  }
  if (OutputDifference& logits = outputs.differences.shared[0]; logits.problem.empty())
    logits.divergence = divergences / static_cast<double>(outputs.samples);
  return outputs;
}

}  // namespace opmeter
