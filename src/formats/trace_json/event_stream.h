#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "core/io/input.h"
#include "formats/trace_json/event.h"
#include "formats/trace_json/losses.h"

namespace opmeter::trace_json {

// Events that are scanned and not yet used. They point into their text.
class Batch {
 public:
  virtual ~Batch() = default;
  // Keeps what is at the front of the text, if it is an event.
  virtual Scan Take(std::string_view text) = 0;
  virtual void Clear() = 0;
  // Hands the events on. Gives how many were refused as damaged.
  virtual std::size_t Deliver() = 0;
};

Result<Losses> ReadBatches(Input& input, const std::function<std::unique_ptr<Batch>()>& new_batch);

// Reads a trace of any length in fixed memory. `scan` runs on several threads at once. `add` gets
// the events one at a time, in the file's order, and answers false for one that is damaged.
template <typename Record, typename Add>
Result<Losses> ReadEvents(Input& input, Scan (*scan)(std::string_view, Record&), Add add) {
  class Records final : public Batch {
   public:
    Records(decltype(scan) scanner, Add& adder) : scan_(scanner), add_(adder) {}

    Scan Take(std::string_view text) override {
      if (count_ == records_.size()) records_.emplace_back();
      const Scan found = scan_(text, records_[count_]);
      if (found.outcome == Scan::Outcome::kEvent) ++count_;
      return found;
    }
    void Clear() override { count_ = 0; }
    std::size_t Deliver() override {
      std::size_t refused = 0;
      for (std::size_t i = 0; i < count_; ++i) refused += add_(records_[i]) ? 0 : 1;
      Clear();
      return refused;
    }

   private:
    decltype(scan) scan_;
    Add& add_;
    std::vector<Record> records_;
    std::size_t count_ = 0;
  };
  return ReadBatches(input, [&] { return std::make_unique<Records>(scan, add); });
}

// Room for the spans of a runtime's trace. Pages that stay untouched cost nothing, while a table
// that grows holds its rows twice as it moves.
std::size_t SpansToReserve(const Input& input);

}  // namespace opmeter::trace_json
