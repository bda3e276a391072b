#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "analysis/compare/comparison.h"
#include "measure/setup.h"
#include "measure/target/worker.h"

// Real text for a decoder, and what the decoder makes of it.
namespace opmeter {

// The inputs in runtimes/steps.h, with the ids in so many rows.
std::vector<Tensor> TensorsOfSteps(std::span<const std::int32_t> ids, std::int64_t rows,
                                   std::int64_t past);

// The start of the file's text. One side's tokenizer is enough, and two must agree.
Result<std::vector<std::int32_t>> TokeniseFile(const std::filesystem::path& path,
                                               std::span<const Setup* const> sides,
                                               std::int64_t vocabulary);

// These two go through the start of the text a token at a time, through the cache.

// The logits after each token.
Result<Tensor> LogitsOfText(const Setup& setup, std::span<const std::int32_t> text);
// It stops early if the time is up and there are enough tokens.
Result<OutputComparison> CompareOnText(const Both<const Setup*>& sides,
                                       std::span<const std::int32_t> text, Nanos time,
                                       const ProgressReport& progress);

// The logits of the next steps of a decoder's worker, which is then paused.
Result<std::vector<Tensor>> NextLogits(Worker& worker, std::size_t steps);

}  // namespace opmeter
