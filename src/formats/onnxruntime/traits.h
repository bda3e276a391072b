#pragma once

#include <array>

#include "core/profile/profile.h"
#include "formats/onnxruntime/operators.h"

namespace opmeter::onnxruntime {

inline constexpr std::array kFamilies = {kCombinesTensors};

inline constexpr Traits kTraits = {
    .title = "ONNX Runtime",
    .families = kFamilies,
    .is_opaque = [](const Operator& op) { return IsCompiledPart(op.name, op.type, op.backend); },
    .has_partitions = true,
    .can_be_measured = true,
    .links_by_names = true,
    .names_nodes_by_output = true,
    .has_quantiser = true,
    .profiler_slows_calls = true,
    .optimized_files = ".onnx",
    .non_tensor_types = " SequenceConstruct SequenceMap SplitToSequence ZipMap ",
    .optimisation = {"opt-level", "all", "extended"},
    .generation =
        {.to_quantise_output = "Quantise its weights to 4 bits with MatMulNBitsQuantizer, from "
                               "onnxruntime.quantization.matmul_nbits_quantizer",
         .to_keep_last_logits =
             "Keep only the last position before the output projection: give onnxruntime-genai's "
             "builder --extra_options prune_lm_head=true, or export with "
             "hidden_states[:, -1:] as the projection's input.",
         .to_share_cache = "Bind each KV cache's input and its output to one buffer, as "
                           "onnxruntime-genai does with past_present_share_buffer.",
         .to_allow_shared_cache =
             "If onnxruntime-genai's builder knows the architecture, export the model with that "
             "builder, whose attention operator writes the KV cache in place.",
         .to_fuse_attention = "If onnxruntime-genai's builder knows the architecture, export the "
                              "model with that builder, which fuses attention.",
         .cache_option = "share-cache"},
    .memory = {.for_load = {"Save the weights as external data, which the runtime maps instead of "
                            "parsing: onnx.save(model, path, save_as_external_data=True). If they "
                            "are external already, the peak is from repacking them: try "
                            "--session-config session.disable_prepacking=1, which slows the runs."},
               .for_slack = {"Set enable_cpu_mem_arena and enable_mem_pattern to False, and start "
                             "the program with MALLOC_MMAP_THRESHOLD_=131072. Without that "
                             "variable the peak can rise. Runs can get several times slower.",
                             "arena", "release"}},
    .if_nothing_is_linked = "give the profiled model with --model"};

}  // namespace opmeter::onnxruntime
