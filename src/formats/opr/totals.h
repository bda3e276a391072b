#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "wire/recording.h"

// The parts of a recording that only grow. They are a small part of the file, so a live one can be
// read again and again.
namespace opmeter::opr {

struct ErrorTotals {
  wire::Word count = 0;
  wire::Word failed_runs = 0;
  MeanNanos failed_time{};
};

struct OperatorTotals {
  std::string name;
  std::string type;
  std::string backend;
  MeanNanos self{};
};

struct ModelTotals {
  wire::Model stored;
  std::string facts;                          // JSON, or empty.
  wire::WideBuckets runs{};                   // All that did not fail, the sampled ones too.
  MeanNanos time{};                           // Of those.
  std::map<std::string, ErrorTotals> errors;  // By type.
  std::vector<OperatorTotals> operators;      // Over the sampled runs, less each session's first.
};

struct Totals {
  wire::Header header;
  std::string facts;                          // JSON, of the process.
  std::map<std::size_t, ModelTotals> models;  // By their places. wire::kNoModel has only errors.
  wire::Word overwritten = 0;
  wire::Word unnamed = 0;
  std::vector<wire::Session> sessions;
  std::map<wire::Word, std::string> notes;  // By ticket.
};

struct Bytes {
  std::uint64_t size = 0;
  // It is asked only for what lies within `size`.
  std::function<Status(std::uint64_t offset, std::span<std::byte> into)> read;
};

// Sessions and notes are left empty unless `with_log`.
Result<Totals> ReadTotals(const Bytes& bytes, bool with_log);

// Whether a run, a load or a stage has begun and not ended.
Result<bool> HasOpenEvent(const Bytes& bytes, const wire::Header& header);

}  // namespace opmeter::opr
