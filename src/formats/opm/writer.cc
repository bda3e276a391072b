#include <zstd.h>

#include <array>
#include <boost/endian/conversion.hpp>
#include <memory>

#include "core/profile/recorded.h"
#include "formats/opm/opm.h"
#include "formats/opm/opm.pb.h"

namespace opmeter::opm {
namespace {

constexpr std::size_t kRowsPerChunk = 16384;

class Stream {
 public:
  explicit Stream(const Sink& sink) : sink_(sink), block_(ZSTD_CStreamOutSize(), '\0') {
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
  }

  Status Put(std::string_view bytes, ZSTD_EndDirective mode = ZSTD_e_continue) {
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    std::size_t pending = 0;
    do {
      ZSTD_outBuffer out{block_.data(), block_.size(), 0};
      pending = ZSTD_compressStream2(context_.get(), &out, &in, mode);
      OPMETER_CHECK(ZSTD_isError(pending) == 0);
      OPMETER_TRY(sink_({block_.data(), out.pos}));
    } while (in.pos < in.size || (mode == ZSTD_e_end && pending > 0));
    return {};
  }

  Status PutNumber(std::uint32_t number) {
    std::array<unsigned char, 4> bytes{};
    boost::endian::store_little_u32(bytes.data(), number);
    return Put({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }

  Status PutChunk(const stored::Chunk& chunk) {
    if (chunk.ByteSizeLong() > kMaxChunkSize) return TooLarge("its names are too long to save");
    const std::string bytes = chunk.SerializeAsString();
    OPMETER_TRY(PutNumber(static_cast<std::uint32_t>(bytes.size())));
    return Put(bytes);
  }

 private:
  const Sink& sink_;
  std::string block_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
};

template <typename Id>
std::uint32_t Position(Id id) {
  return static_cast<std::uint32_t>(id);
}

// kNo wraps round to 0.
template <typename Id>
std::uint32_t PositionOrNone(Id id) {
  return Position(id) + 1;
}

void StorePair(const std::string& name, const std::string& value, stored::Pair& to) {
  to.set_name(name);
  to.set_value(value);
}

void Store(const Step& step, stored::Step& to) {
  to.set_is_decode(step.phase == Phase::kDecode);
  if (step.context) to.set_context(*step.context);
  to.set_tokens(step.tokens);
  to.set_tokens_a_run(step.tokens_a_run);
  to.set_place(step.place);
  if (!step.cache) return;
  to.mutable_cache()->set_bytes(step.cache->bytes);
  to.mutable_cache()->set_is_in_place(step.cache->is_in_place);
  to.mutable_cache()->set_can_be_in_place(step.cache->can_be_in_place);
}

void Store(const Source& source, stored::Source& to) {
  if (source.step) Store(*source.step, *to.mutable_step());
  to.set_unused_instructions(source.unused_instructions);
  to.set_format(source.format);
  to.set_process(source.process);
  to.set_runtime_version(source.runtime_version);
  to.set_model(source.model);
  to.set_model_hash(source.model_hash);
  to.set_machine(source.machine);
  to.set_target(source.target);
  to.set_governor(source.processor.governor);
  if (source.processor.celsius) to.set_celsius(*source.processor.celsius);
  if (source.processor.slowed_by) to.set_slowed_by(*source.processor.slowed_by);
  for (const auto& [name, value] : source.settings) StorePair(name, value, *to.add_settings());
  for (const auto& [name, value] : source.flags) StorePair(name, value, *to.add_flags());
  for (const InputFacts& input : source.inputs) {
    stored::Input& row = *to.add_inputs();
    row.set_name(input.name);
    row.set_type(input.type);
    row.mutable_shape()->Add(input.shape.begin(), input.shape.end());
    row.set_values(input.values);
  }
  for (const std::string& flag : source.guessed) to.add_guessed(flag);
  to.set_workload(source.workload);
  to.set_overridable_weights(source.overridable_weights);
  for (const auto& [name, size] : source.dimensions) {
    stored::Dimension& row = *to.add_dimensions();
    row.set_name(name);
    row.set_size(size);
  }
}

// The two list their values in one order.
stored::Arithmetic Stored(Arithmetic arithmetic) {
  return static_cast<stored::Arithmetic>(arithmetic);
}

void Store(const Roof& roof, stored::Roof& to) {
  to.set_threads(roof.threads);
  to.set_instructions(roof.instructions);
  for (const auto& [arithmetic, rate] : roof.flops_per_second) {
    stored::Roof::Peak& row = *to.add_peaks();
    row.set_arithmetic(Stored(arithmetic));
    row.set_flops_per_second(rate);
  }
  for (const auto& [bytes, rate] : roof.bytes_per_second) {
    stored::Roof::Bandwidth& row = *to.add_bandwidths();
    row.set_bytes(bytes);
    row.set_bytes_per_second(rate);
  }
}

void Store(const Conditions& conditions, stored::Conditions& to) {
  to.set_usable_cores(conditions.usable_cores);
  if (conditions.core_quota) to.set_core_quota(*conditions.core_quota);
  to.set_wall(conditions.wall.count());
  to.set_throttled(conditions.throttled.count());
  to.set_queued(conditions.queued.count());
  to.set_stolen(conditions.stolen.count());
}

void Store(const LiveTensor& tensor, stored::Memory::Tensor& to) {
  to.set_tensor(tensor.tensor);
  to.set_node(tensor.node);
  to.set_shape(tensor.shape);
  to.set_bytes(tensor.bytes);
}

void Store(const MemoryProfile& memory, stored::Memory& to) {
  to.set_load_peak(memory.load_peak);
  to.set_run_peak(memory.run_peak);
  to.set_code(memory.code);
  to.set_mapped_model(memory.mapped_model);
  to.set_held_for_runs(memory.held_for_runs);
  to.set_weight_copies(memory.weight_copies);
  to.set_needed_by_runs(memory.needed_by_runs);
  to.set_runtime_heap(memory.runtime_heap);
  to.set_weights(memory.weights);
  to.set_cache(memory.cache);
  if (memory.arena_in_use) to.set_arena_in_use(*memory.arena_in_use);
  if (!memory.activations) return;
  const auto& [peak, live_at_peak, over_run] = *memory.activations;
  Store({.node = peak.node, .bytes = peak.bytes}, *to.mutable_peak());
  for (const LiveTensor& tensor : live_at_peak) Store(tensor, *to.add_live_at_peak());
  for (const auto& [node, bytes] : over_run)
    Store({.node = node, .bytes = bytes}, *to.add_over_run());
}

void Store(const Measurement& measurement, stored::Measurement& to) {
  if (measurement.memory) Store(*measurement.memory, *to.mutable_memory());
  to.set_load(measurement.load.count());
  to.set_first_run(measurement.first_run.count());
  to.set_warmup_runs(measurement.warmup_runs);
  for (const Nanos time : measurement.latencies) to.add_latencies(time.count());
  to.set_cpu_per_run(measurement.cpu_per_run.count());
  to.set_peak_memory_bytes(measurement.peak_memory_bytes);
  for (const Nanos time : measurement.reference_latencies) to.add_reference_latencies(time.count());
  to.set_empty_run(measurement.calibration.empty_run.count());
  to.set_idle_op(measurement.calibration.idle_op.count());
  to.set_idle_op_as_profiled(measurement.calibration.idle_op_as_profiled.count());
  to.set_first_op_extra(measurement.calibration.first_op_extra.count());
  for (const ProfiledCase& one : measurement.cases) {
    stored::ProfiledCase& row = *to.add_cases();
    row.set_first_run(one.first_run);
    row.set_runs(one.runs);
    row.set_time_share(one.time_share);
    row.set_run_share(one.run_share);
    for (const Nanos time : one.reference_latencies) row.add_reference_latencies(time.count());
  }
  if (measurement.roof) Store(*measurement.roof, *to.mutable_roof());
  if (measurement.conditions) Store(*measurement.conditions, *to.mutable_conditions());
  if (measurement.on_one_thread) to.set_on_one_thread(measurement.on_one_thread->count());
}

void Store(std::span<const SourceNode> nodes, stored::Rows& to) {
  for (const SourceNode& node : nodes) {
    stored::SourceNode& row = *to.add_source_nodes();
    row.set_name(node.name);
    row.set_type(node.type);
    row.set_scope(node.scope);
    for (const std::string& tensor : node.inputs) row.add_inputs(tensor);
    for (const std::string& tensor : node.outputs) row.add_outputs(tensor);
    row.set_flow(node.flow);
    row.mutable_weights()->Add(node.weights.begin(), node.weights.end());
    row.set_has_quantised_weights(node.has_quantised_weights);
    row.set_pattern(node.pattern);
  }
}

stored::Operator::Link Stored(Link link) {
  switch (link) {
    case Link::kLinked:
      return stored::Operator::LINKED;
    case Link::kAmbiguous:
      return stored::Operator::AMBIGUOUS;
    case Link::kInserted:
      return stored::Operator::INSERTED;
    case Link::kUnknown:
      break;
  }
  return stored::Operator::UNKNOWN;
}

void Store(const Operand& operand, stored::Operand& to) {
  to.set_type(operand.type);
  to.mutable_shape()->Add(operand.shape.begin(), operand.shape.end());
}

void Store(const Operands& operands, stored::Operands& to) {
  to.set_shape(PositionOrNone(operands.shape));
  for (const Operand& input : operands.inputs) Store(input, *to.add_inputs());
  for (const Operand& output : operands.outputs) Store(output, *to.add_outputs());
  if (!operands.work) return;
  to.mutable_work()->set_flops(operands.work->flops);
  to.mutable_work()->set_is_undercounted(operands.work->is_undercounted);
  to.mutable_work()->set_bytes(operands.work->bytes);
  to.mutable_work()->set_arithmetic(Stored(operands.work->arithmetic));
}

void Store(std::span<const Operator> operators, stored::Rows& to) {
  for (const Operator& op : operators) {
    stored::Operator& row = *to.add_operators();
    row.set_name(op.name);
    row.set_type(op.type);
    row.set_backend(op.backend);
    row.set_precision(op.precision);
    row.set_queues_only(op.queues_only);
    row.set_parent(PositionOrNone(op.parent));
    row.set_branch(op.branch);
    if (op.index) row.set_index(*op.index);
    row.set_link(Stored(op.link));
    for (const SourceNodeId node : op.source_nodes) row.add_source_nodes(Position(node));
    for (const Operands& operands : op.operands) Store(operands, *row.add_operands());
    if (const std::optional<Nanos> time = op.on_one_thread) row.set_on_one_thread(time->count());
  }
}

void Store(std::span<const Kernel> kernels, stored::Rows& to) {
  for (const Kernel& kernel : kernels) {
    stored::Kernel& row = *to.add_kernels();
    row.set_start(kernel.start.count());
    row.set_duration(kernel.duration.count());
    row.set_name(Position(kernel.name));
    row.set_op(Position(kernel.op));
    row.set_track(Position(kernel.track));
    row.set_run(Position(kernel.run));
    row.set_launcher(PositionOrNone(kernel.launcher));
  }
}

void Store(std::span<const OperatorTime> times, stored::Rows& to) {
  for (const OperatorTime& time : times) {
    stored::OperatorTime& row = *to.add_aggregate_times();
    row.set_calls(time.calls);
    row.set_self(time.self.count());
    row.set_total(time.total.count());
    if (time.device) row.set_device(time.device->count());
  }
}

void Store(std::span<const StepStat> stats, stored::Rows& to) {
  for (const StepStat& stat : stats) {
    stored::StepStat& row = *to.add_step_stats();
    row.set_run(Position(stat.run));
    row.set_name(stat.name);
    row.set_type(stat.type);
    row.set_start(stat.start.count());
    row.set_duration(stat.duration.count());
    row.set_memory_bytes(stat.memory_bytes);
  }
}

void Store(const Aggregates& aggregates, stored::Aggregates& to) {
  const LatencyFigures& latency = aggregates.latency;
  if (aggregates.runs) to.set_runs(*aggregates.runs);
  if (latency.first) to.set_first(latency.first->count());
  if (latency.mean) to.set_mean(latency.mean->count());
  if (latency.median) to.set_median(latency.median->count());
  if (latency.p90) to.set_p90(latency.p90->count());
  if (latency.p99) to.set_p99(latency.p99->count());
  if (latency.max) to.set_max(latency.max->count());
}

void Store(std::span<const Track> tracks, stored::Rows& to) {
  for (const Track& track : tracks) to.add_tracks()->set_name(track.name);
}

void Store(std::span<const Run> runs, stored::Rows& to) {
  for (const Run& run : runs) {
    stored::Run& row = *to.add_runs();
    row.set_start(run.start.count());
    if (run.duration) row.set_duration(run.duration->count());
    row.set_track(Position(run.track));
    row.set_failed(run.failed);
  }
}

void Store(std::span<const Span> spans, stored::Rows& to) {
  stored::Spans& columns = *to.mutable_spans();
  Nanos previous{};
  for (const Span& span : spans) {
    columns.add_start_step((span.start - std::exchange(previous, span.start)).count());
    columns.add_duration(span.duration.count());
    columns.add_op(Position(span.op));
    columns.add_track(Position(span.track));
    columns.add_run(Position(span.run));
    columns.add_parent(PositionOrNone(span.parent));
    columns.add_shape(PositionOrNone(span.shape));
  }
}

template <typename Row>
Status PutTable(const std::vector<Row>& table, Stream& stream, auto store) {
  for (std::span<const Row> rest = table; !rest.empty();) {
    const std::size_t count = std::min(rest.size(), kRowsPerChunk);
    stored::Chunk chunk;
    store(rest.first(count), *chunk.mutable_rows());
    OPMETER_TRY(stream.PutChunk(chunk));
    rest = rest.subspan(count);
  }
  return {};
}

template <typename Row>
Status PutTable(const std::vector<Row>& table, Stream& stream) {
  return PutTable(table, stream,
                  [](std::span<const Row> rows, stored::Rows& to) { Store(rows, to); });
}

Status PutRecording(std::string_view bytes, Stream& stream) {
  constexpr std::size_t kPiece = kMaxChunkSize / 16;
  for (std::size_t start = 0; start < bytes.size(); start += kPiece) {
    stored::Chunk chunk;
    chunk.set_recording(std::string(bytes.substr(start, kPiece)));
    OPMETER_TRY(stream.PutChunk(chunk));
  }
  return {};
}

Status PutProfile(const Profile& profile, Stream& stream) {
  stored::Chunk chunk;
  stored::Header& header = *chunk.mutable_header();
  Store(profile.source, *header.mutable_source());
  if (profile.measurement) Store(*profile.measurement, *header.mutable_measurement());
  if (profile.aggregates) Store(*profile.aggregates, *header.mutable_aggregates());
  if (profile.recorded) {
    header.set_recorded_model(profile.recorded->model);
    header.set_recording_was_live(profile.recorded->process->state ==
                                  RecordedProcess::State::kLive);
  }
  for (const auto& [code, text] : profile.warnings) StorePair(code, text, *header.add_warnings());
  OPMETER_TRY(stream.PutChunk(chunk));
  OPMETER_TRY(PutTable(profile.source_nodes, stream));
  OPMETER_TRY(PutTable(profile.operators, stream));
  OPMETER_TRY(PutTable(profile.shapes, stream, [](auto shapes, stored::Rows& to) {
    to.mutable_shapes()->Add(shapes.begin(), shapes.end());
  }));
  OPMETER_TRY(PutTable(profile.kernel_names, stream, [](auto names, stored::Rows& to) {
    to.mutable_kernel_names()->Add(names.begin(), names.end());
  }));
  OPMETER_TRY(PutTable(profile.kernels, stream));
  OPMETER_TRY(PutTable(profile.step_stats, stream));
  if (profile.aggregates) OPMETER_TRY(PutTable(profile.aggregates->times, stream));
  OPMETER_TRY(PutTable(profile.tracks, stream));
  OPMETER_TRY(PutTable(profile.runs, stream));
  return PutTable(profile.spans, stream);
}

}  // namespace

Status Write(std::span<const Profile> profiles, const Sink& sink) {
  Stream stream(sink);
  OPMETER_TRY(stream.Put(kMagic));
  OPMETER_TRY(stream.PutNumber(kVersion));
  const RecordedProcess* process = nullptr;
  for (const Profile& profile : profiles) {
    if (profile.recorded && profile.recorded->process.get() != process) {
      process = profile.recorded->process.get();
      OPMETER_TRY(PutRecording(process->bytes, stream));
    }
    OPMETER_TRY(PutProfile(profile, stream));
  }
  stored::Chunk last;
  last.set_end(true);
  OPMETER_TRY(stream.PutChunk(last));
  return stream.Put({}, ZSTD_e_end);
}

}  // namespace opmeter::opm
