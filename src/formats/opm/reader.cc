#include "formats/opr/reader.h"

#include <fmt/format.h>

#include <boost/endian/conversion.hpp>

#include "app/wire/recording.h"
#include "core/profile/recorded.h"
#include "formats/content.h"
#include "formats/opm/opm.h"
#include "formats/opm/opm.pb.h"

namespace opmeter::opm {
namespace {

Status Damaged(std::string_view why) { return BadInput(why).WithContext("this .opm is damaged"); }

Result<std::string_view> TakeBytes(Input& input, std::size_t size) {
  OPMETER_ASSIGN(const std::string_view window, input.Peek(size));
  if (window.size() < size) return Damaged("it is cut short");
  input.Consume(size);
  return window.substr(0, size);
}

Result<std::uint32_t> TakeNumber(Input& input) {
  OPMETER_ASSIGN(const std::string_view bytes, TakeBytes(input, 4));
  return boost::endian::load_little_u32(reinterpret_cast<const unsigned char*>(bytes.data()));
}

Result<stored::Chunk> TakeChunk(Input& input) {
  OPMETER_ASSIGN(const std::uint32_t size, TakeNumber(input));
  if (size > kMaxChunkSize) return Damaged("a chunk is too long");
  OPMETER_ASSIGN(const std::string_view bytes, TakeBytes(input, size));
  stored::Chunk chunk;
  if (!chunk.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return Damaged("a chunk is not valid");
  }
  return chunk;
}

// 0 wraps round to kNo.
template <typename Id>
Id IdOrNone(std::uint32_t stored) {
  return static_cast<Id>(stored - 1);
}

Step Load(const stored::Step& from) {
  Step step{.phase = from.is_decode() ? Phase::kDecode : Phase::kPrefill,
            .tokens = from.tokens(),
            .tokens_a_run = from.tokens_a_run(),
            .place = from.place()};
  if (from.has_context()) step.context = from.context();
  if (const stored::Step::Cache& cache = from.cache(); from.has_cache())
    step.cache = {cache.bytes(), cache.is_in_place(), cache.can_be_in_place()};
  return step;
}

Source Load(const stored::Source& from) {
  Source source{.format = from.format(),
                .runtime_version = from.runtime_version(),
                .model = from.model(),
                .model_hash = from.model_hash(),
                .machine = from.machine(),
                .process = from.process(),
                .guessed = {from.guessed().begin(), from.guessed().end()},
                .workload = from.workload(),
                .overridable_weights = from.overridable_weights(),
                .unused_instructions = from.unused_instructions(),
                .target = from.target(),
                .processor = {from.governor()}};
  if (from.has_celsius()) source.processor.celsius = from.celsius();
  if (from.has_slowed_by()) source.processor.slowed_by = from.slowed_by();
  if (from.has_step()) source.step = Load(from.step());
  for (const stored::Pair& row : from.settings()) {
    source.settings.push_back({row.name(), row.value()});
  }
  for (const stored::Pair& row : from.flags()) source.flags.push_back({row.name(), row.value()});
  for (const stored::Input& row : from.inputs()) {
    source.inputs.push_back(
        {row.name(), row.type(), {row.shape().begin(), row.shape().end()}, row.values()});
  }
  for (const stored::Dimension& row : from.dimensions()) source.dimensions[row.name()] = row.size();
  // An earlier release saved them as they were.
  MaskSecrets(source);
  return source;
}

std::optional<Nanos> TimeIf(bool known, std::int64_t count) {
  return known ? std::optional(Nanos(count)) : std::nullopt;
}

// What is of an arithmetic that a later release added is passed over.
Roof Load(const stored::Roof& from) {
  Roof roof{from.threads(), from.instructions()};
  for (const stored::Roof::Peak& row : from.peaks()) {
    if (stored::Arithmetic_IsValid(row.arithmetic()))
      roof.flops_per_second[static_cast<Arithmetic>(row.arithmetic())] = row.flops_per_second();
  }
  for (const stored::Roof::Bandwidth& row : from.bandwidths())
    roof.bytes_per_second[row.bytes()] = row.bytes_per_second();
  return roof;
}

Conditions Load(const stored::Conditions& from) {
  return {
      from.usable_cores(),  from.has_core_quota() ? std::optional(from.core_quota()) : std::nullopt,
      Nanos(from.wall()),   Nanos(from.throttled()),
      Nanos(from.queued()), Nanos(from.stolen())};
}

MemoryProfile Load(const stored::Memory& from) {
  MemoryProfile memory{.load_peak = from.load_peak(),
                       .run_peak = from.run_peak(),
                       .code = from.code(),
                       .mapped_model = from.mapped_model(),
                       .held_for_runs = from.held_for_runs(),
                       .needed_by_runs = from.needed_by_runs(),
                       .weight_copies = from.weight_copies(),
                       .runtime_heap = from.runtime_heap(),
                       .weights = from.weights(),
                       .cache = from.cache()};
  if (from.has_arena_in_use()) memory.arena_in_use = from.arena_in_use();
  if (!from.has_peak()) return memory;
  Activations& activations =
      memory.activations.emplace(Activations{{from.peak().node(), from.peak().bytes()}});
  for (const stored::Memory::Tensor& row : from.live_at_peak())
    activations.live_at_peak.push_back({row.tensor(), row.node(), row.shape(), row.bytes()});
  for (const stored::Memory::Tensor& row : from.over_run())
    activations.over_run.push_back({row.node(), row.bytes()});
  return memory;
}

Measurement Load(const stored::Measurement& from) {
  const auto times = [](const auto& counts) {
    return std::vector<Nanos>(counts.begin(), counts.end());
  };
  std::vector<ProfiledCase> cases;
  for (const stored::ProfiledCase& one : from.cases()) {
    cases.push_back({one.first_run(), one.runs(), one.time_share(), one.run_share(),
                     times(one.reference_latencies())});
  }
  return {
      .load = Nanos(from.load()),
      .first_run = Nanos(from.first_run()),
      .warmup_runs = from.warmup_runs(),
      .latencies = times(from.latencies()),
      .cpu_per_run = Nanos(from.cpu_per_run()),
      .peak_memory_bytes = from.peak_memory_bytes(),
      .reference_latencies = times(from.reference_latencies()),
      .calibration = {Nanos(from.empty_run()), Nanos(from.idle_op()),
                      Nanos(from.idle_op_as_profiled()), Nanos(from.first_op_extra())},
      .roof = from.has_roof() ? std::optional(Load(from.roof())) : std::nullopt,
      .conditions = from.has_conditions() ? std::optional(Load(from.conditions())) : std::nullopt,
      .on_one_thread = TimeIf(from.has_on_one_thread(), from.on_one_thread()),
      .cases = std::move(cases),
      .memory = from.has_memory() ? std::optional(Load(from.memory())) : std::nullopt};
}

Aggregates Load(const stored::Aggregates& from) {
  return {.runs = from.has_runs() ? std::optional(from.runs()) : std::nullopt,
          .latency = {TimeIf(from.has_first(), from.first()), TimeIf(from.has_mean(), from.mean()),
                      TimeIf(from.has_median(), from.median()), TimeIf(from.has_p90(), from.p90()),
                      TimeIf(from.has_p99(), from.p99()), TimeIf(from.has_max(), from.max())}};
}

Profile Load(const stored::Header& from) {
  Profile profile{Load(from.source())};
  if (from.has_aggregates()) profile.aggregates = Load(from.aggregates());
  if (from.has_measurement()) profile.measurement = Load(from.measurement());
  for (const stored::Pair& row : from.warnings()) {
    profile.warnings.push_back({row.name(), row.value()});
  }
  return profile;
}

Link Load(stored::Operator::Link link) {
  switch (link) {
    case stored::Operator::LINKED:
      return Link::kLinked;
    case stored::Operator::AMBIGUOUS:
      return Link::kAmbiguous;
    case stored::Operator::INSERTED:
      return Link::kInserted;
    default:
      return Link::kUnknown;
  }
}

Operands Load(const stored::Operands& from) {
  Operands operands{IdOrNone<ShapeId>(from.shape())};
  for (const stored::Operand& row : from.inputs())
    operands.inputs.push_back({row.type(), {row.shape().begin(), row.shape().end()}});
  for (const stored::Operand& row : from.outputs())
    operands.outputs.push_back({row.type(), {row.shape().begin(), row.shape().end()}});
  if (const stored::Work& work = from.work();
      from.has_work() && stored::Arithmetic_IsValid(work.arithmetic()))
    operands.work = {work.flops(), work.bytes(), static_cast<Arithmetic>(work.arithmetic()),
                     work.is_undercounted()};
  return operands;
}

Operator Load(const stored::Operator& from) {
  Operator op{.name = from.name(),
              .type = from.type(),
              .backend = from.backend(),
              .precision = from.precision(),
              .queues_only = from.queues_only(),
              .parent = IdOrNone<OpId>(from.parent()),
              .branch = from.branch(),
              .link = Load(from.link()),
              .on_one_thread = TimeIf(from.has_on_one_thread(), from.on_one_thread())};
  for (const stored::Operands& row : from.operands()) op.operands.push_back(Load(row));
  if (from.has_index()) op.index = from.index();
  for (const std::uint32_t node : from.source_nodes())
    op.source_nodes.push_back(SourceNodeId{node});
  return op;
}

Status AddSpans(const stored::Spans& from, Profile& profile) {
  const int count = from.start_step_size();
  for (const int size : {from.duration_size(), from.op_size(), from.track_size(), from.run_size(),
                         from.parent_size(), from.shape_size()}) {
    if (size != count) return Damaged("its columns differ in length");
  }
  if (profile.spans.size() + count > kMaxSpans) return Damaged("it has too many spans");
  std::int64_t start = 0;
  for (int i = 0; i < count; ++i) {
    if (__builtin_add_overflow(start, from.start_step(i), &start))
      return Damaged("a time overflows");
    profile.spans.Add({Nanos(start), Nanos(from.duration(i)), OpId{from.op(i)},
                       TrackId{from.track(i)}, RunId{from.run(i)}, IdOrNone<SpanId>(from.parent(i)),
                       IdOrNone<ShapeId>(from.shape(i))});
  }
  return {};
}

Status AddRows(const stored::Rows& from, Profile& profile) {
  for (const stored::SourceNode& row : from.source_nodes()) {
    profile.source_nodes.Add({row.name(),
                              row.type(),
                              row.scope(),
                              {row.inputs().begin(), row.inputs().end()},
                              {row.outputs().begin(), row.outputs().end()},
                              row.flow(),
                              {row.weights().begin(), row.weights().end()},
                              row.has_quantised_weights(),
                              row.pattern()});
  }
  for (const stored::Operator& row : from.operators()) profile.operators.Add(Load(row));
  for (const std::string& row : from.shapes()) profile.shapes.Add(row);
  for (const stored::Track& row : from.tracks()) profile.tracks.Add({row.name()});
  for (const stored::Run& row : from.runs()) {
    profile.runs.Add({Nanos(row.start()), std::nullopt, TrackId{row.track()}, row.failed()});
    if (row.has_duration()) profile.runs.back().duration = Nanos(row.duration());
  }
  for (const std::string& row : from.kernel_names()) profile.kernel_names.Add(row);
  for (const stored::Kernel& row : from.kernels()) {
    profile.kernels.push_back({Nanos(row.start()), Nanos(row.duration()), KernelNameId{row.name()},
                               OpId{row.op()}, TrackId{row.track()}, RunId{row.run()},
                               IdOrNone<SpanId>(row.launcher())});
  }
  for (const stored::StepStat& row : from.step_stats()) {
    profile.step_stats.push_back({RunId{row.run()}, row.name(), row.type(), Nanos(row.start()),
                                  Nanos(row.duration()), row.memory_bytes()});
  }
  for (const stored::OperatorTime& row : from.aggregate_times()) {
    if (!profile.aggregates) return Damaged("it has averages and runs");
    profile.aggregates->times.Add(
        {row.calls(), MeanNanos(row.self()), MeanNanos(row.total()),
         row.has_device() ? std::optional(MeanNanos(row.device())) : std::nullopt});
  }
  return AddSpans(from.spans(), profile);
}

// The latest .opr that the file holds.
class Recording {
 public:
  Status Add(const std::string& piece) {
    bytes_ += piece;
    return bytes_.size() > wire::kMostSize ? Damaged("its recording is too long") : Status();
  }

  Result<std::shared_ptr<const Recorded>> Find(const stored::Header& header) {
    if (!bytes_.empty()) {
      OPMETER_ASSIGN(models_, opr::ReadBytes(std::exchange(bytes_, "")));
    }
    for (const Profile& model : models_) {
      if (model.recorded->model != header.recorded_model()) continue;
      if (header.recording_was_live())
        model.recorded->process->state = RecordedProcess::State::kLive;
      return model.recorded;
    }
    return Damaged("a profile's recording is missing");
  }

 private:
  std::string bytes_;
  std::vector<Profile> models_;
};

}  // namespace

bool Recognises(Input& input) { return Head(input).starts_with(kMagic); }

Result<std::vector<Profile>> Read(Input& input) {
  OPMETER_TRY(TakeBytes(input, kMagic.size()).status());
  OPMETER_ASSIGN(const std::uint32_t version, TakeNumber(input));
  if (version > kVersion) {
    return Unsupported(
        fmt::format("it is .opm version {}, and this opmeter reads up to {}; upgrade opmeter",
                    version, kVersion));
  }
  std::vector<Profile> profiles;
  Recording recording;
  while (true) {
    OPMETER_ASSIGN(const stored::Chunk chunk, TakeChunk(input));
    // A kind of chunk that a later release added is passed over.
    if (chunk.has_header()) {
      profiles.push_back(Load(chunk.header()));
      if (!chunk.header().has_recorded_model()) continue;
      OPMETER_ASSIGN(profiles.back().recorded, recording.Find(chunk.header()));
    } else if (chunk.has_recording()) {
      OPMETER_TRY(recording.Add(chunk.recording()));
    } else if (profiles.empty()) {
      return Damaged("it has no header");
    } else if (chunk.has_rows()) {
      OPMETER_TRY(AddRows(chunk.rows(), profiles.back()));
    } else if (chunk.has_end()) {
      break;
    }
  }
  // Reading to the end checks the zstd frame's checksum.
  OPMETER_ASSIGN(const std::string_view rest, input.Peek(1));
  if (!rest.empty()) return Damaged("more data follows its end");
  if (input.cut_short()) return Damaged("it is cut short");
  return profiles;
}

}  // namespace opmeter::opm
