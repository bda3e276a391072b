// The stream is cut into blocks where an event seems to start, and each is scanned on the
// assumption that one does. The walker, which sees the blocks in order, knows whether that was so,
// and scans the block again if not. So the result is that of one pass from the front.
#include "formats/trace_json/event_stream.h"

#include <fmt/format.h>
#include <tbb/parallel_pipeline.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <string>
#include <utility>

#include "formats/content.h"
#include "formats/text.h"
#include "formats/trace_json/opening.h"

namespace opmeter::trace_json {
namespace {

using enum Scan::Outcome;

// Small enough to stay in the second-level cache from the read to the use.
constexpr std::size_t kBlockSize = std::size_t{256} << 10;
// Reading and collecting take one thread at a time, so more would only wait.
constexpr std::size_t kBlocksInFlight = 6;

std::size_t SkipSeparators(std::string_view text, std::size_t at) {
  while (at < text.size() && (text[at] == ',' || static_cast<unsigned char>(text[at]) <= ' ')) ++at;
  return at;
}

// To the next event, or to a line's last bracket if that closes nothing on the line, and so ends
// the trace.
std::size_t SkipPrefixes(std::string_view text) {
  const std::size_t next = std::min(text.find('{'), text.size());
  for (std::string_view rest = text.substr(0, next); !rest.empty();) {
    const std::string_view line = TakeLine(rest);
    const std::size_t end = line.data() + line.size() - text.data();
    if (line.ends_with(']') && (end < next || next == text.size()) &&
        std::ranges::count(line, ']') > std::ranges::count(line, '['))
      return end - 1;
  }
  return next;
}

struct Block {
  std::vector<char> buffer;
  std::string_view text;
  Status error;  // Of reading it.

  std::unique_ptr<Batch> batch;
  std::size_t events = 0;
  std::size_t scanned = 0;  // The length of text that the batch stands for.

  // Scans up to the first text that is not a complete event.
  void ScanAhead() {
    batch->Clear();
    events = scanned = 0;
    for (std::size_t at = 0; (at = SkipSeparators(text, at)) < text.size(); ++events) {
      const Scan scan = batch->Take(text.substr(at));
      if (scan.outcome != kEvent) break;
      scanned = at += scan.length;
    }
  }
};

class Cutter {
 public:
  explicit Cutter(Input& input) : input_(input) {}

  // False at the end of the stream.
  bool Fill(Block& block) {
    block.buffer.resize(kBlockSize + Input::kPadding);
    const std::size_t kept = carried_.copy(block.buffer.data(), kBlockSize);
    Result<std::size_t> size = input_.Take(std::span(block.buffer).first(kBlockSize).subspan(kept));
    const std::string_view text(block.buffer.data(), kept + (size.ok() ? *size : 0));
    block.error = std::move(size).status();
    block.text = text.substr(0, LastEvent(text, *block.batch));
    carried_ = text.substr(block.text.size());
    return !text.empty() || !block.error.ok();
  }

 private:
  // Where a whole event near the end of a full block starts, if one is soon found.
  static std::size_t LastEvent(std::string_view text, Batch& batch) {
    constexpr int kTries = 64;
    std::size_t at = text.size();
    for (int tries = 0; tries < kTries; ++tries) {
      at = text.rfind('{', at - 1);
      if (at == kNotFound || at < kBlockSize / 2) break;
      if (batch.Take(text.substr(at)).outcome == kEvent) return at;
    }
    return kNotFound;
  }

  Input& input_;
  std::string carried_;
};

class Walker {
 public:
  Walker(Layout layout, std::uint64_t offset)
      : has_array_(layout == Layout::kArray), offset_(offset), last_event_(offset) {}

  Status Add(Block& block) {
    OPMETER_TRY(std::move(block.error));
    std::string_view text = block.text;
    if (!rest_.empty() || ended_ || lost_) {
      block.batch->Clear();
      const std::size_t size = rest_.append(text).size();
      text = std::string_view(rest_.append(Input::kPadding, ' ')).substr(0, size);
    } else if (block.events > 0) {
      events_ += block.events;
      Pass(text, block.scanned);
      last_event_ = offset_;
    }
    if (!ended_) Walk(text, *block.batch);
    if (ended_) LookForMoreEvents(text);
    losses_.damaged += block.batch->Deliver();
    rest_ = std::string(text);
    return CheckLimits();
  }

  // Reading on after the array also has the compression checked.
  bool wants_more() const {
    return !ended_ || (!losses_.more_events && offset_ - losses_.end <= kMaxWholeSize);
  }

  Losses Finish() {
    if (!ended_) {
      losses_.cut_short = (has_array_ && !lost_) || !rest_.empty();
      losses_.end = offset_ + rest_.size();
    }
    return losses_;
  }

 private:
  void Pass(std::string_view& text, std::size_t length) {
    length = std::min(length, text.size());
    text.remove_prefix(length);
    offset_ += length;
  }

  void Walk(std::string_view& text, Batch& batch) {
    while (true) {
      // After damage the nesting is unknown, so only an opening brace can be trusted.
      Pass(text, lost_        ? text.find('{')
                 : has_array_ ? SkipSeparators(text, 0)
                              : SkipPrefixes(text));
      if (text.empty()) return;
      if (text.front() == ']') {
        ended_ = true;
        losses_.end = offset_;
        return;
      }
      const Scan scan = batch.Take(text);
      if (scan.outcome == kNeedsMore) return;
      Pass(text, scan.length);
      if (scan.outcome == kEvent) {
        ++events_;
        lost_ = false;
        last_event_ = offset_;
      } else if (scan.outcome == kDamaged && !std::exchange(lost_, true)) {
        ++losses_.damaged;
      }
    }
  }

  void LookForMoreEvents(std::string_view& text) {
    losses_.more_events = text.find(kPhaseKey) != kNotFound;
    Pass(text, text.size() - std::min(text.size(), kPhaseKey.size()));
  }

  Status CheckLimits() const {
    if (events_ > kMaxSpans)
      return TooLarge(fmt::format("it has more events than the limit of {}", kMaxSpans));
    if (ended_ || offset_ + rest_.size() - last_event_ <= kMaxEventSize) return {};
    return TooLarge(fmt::format("no event ends within the limit of {} MiB after byte {}",
                                kMaxEventSize >> 20, last_event_));
  }

  bool has_array_;
  std::string rest_;  // What is not yet passed: the start of an event.
  std::uint64_t offset_;
  std::uint64_t last_event_;
  std::size_t events_ = 0;
  bool lost_ = false;
  bool ended_ = false;
  Losses losses_;
};

}  // namespace

Result<Losses> ReadBatches(Input& input, const std::function<std::unique_ptr<Batch>()>& new_batch) {
  OPMETER_ASSIGN(const Layout layout, SkipToEvents(input));
  if (layout == Layout::kLost) return Losses{.damaged = 1};
  // Blocks leave the pipeline in order, so the oldest is free when a new one may enter.
  std::array<Block, kBlocksInFlight> blocks;
  for (Block& block : blocks) block.batch = new_batch();
  std::size_t next = 0;
  Cutter cutter(input);
  Walker walker(layout, input.offset());
  Status status;
  std::atomic<bool> stop = false;
  bool failed = false;

  const auto read = [&](tbb::flow_control& control) {
    Block& block = blocks[next++ % blocks.size()];
    if (stop || failed || !cutter.Fill(block)) control.stop();
    failed = !block.error.ok();
    return &block;
  };
  const auto scan = [](Block* block) {
    block->ScanAhead();
    return block;
  };
  const auto collect = [&](Block* block) {
    if (stop) return;
    status = walker.Add(*block);
    stop = !status.ok() || !walker.wants_more();
  };
  using enum tbb::filter_mode;
  tbb::parallel_pipeline(blocks.size(),
                         tbb::make_filter<void, Block*>(serial_in_order, read) &
                             tbb::make_filter<Block*, Block*>(parallel, scan) &
                             tbb::make_filter<Block*, void>(serial_in_order, collect));
  OPMETER_TRY(std::move(status));
  Losses losses = walker.Finish();
  losses.cut_short |= !stop && input.cut_short();
  return losses;
}

std::size_t SpansToReserve(const Input& input) {
  constexpr std::uint64_t kShortestEvent = 200;
  return std::min<std::uint64_t>(input.size_hint() / kShortestEvent, kMaxSpans);
}

}  // namespace opmeter::trace_json
