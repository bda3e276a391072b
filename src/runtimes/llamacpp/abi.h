#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtimes/function.h"

// The parts of llama.cpp's and ggml's C APIs that opmeter uses.
namespace opmeter::llamacpp::abi {

struct Buffer;
struct Context;
struct Device;
struct Memory;
struct Model;
struct Pool;
struct Registry;
struct Vocabulary;

// A struct of parameters. Its layout changes every few months, so it is held as bytes, with room
// to spare.
struct alignas(8) Parameters {
  std::array<std::byte, 1024> bytes;
};

struct Tensor {
  std::int32_t type;
  Buffer* buffer;
  std::array<std::int64_t, 4> sizes;  // The innermost first.
  std::array<std::byte, 100> unused;
  std::int32_t flags;
  std::array<const Tensor*, 10> sources;
  const Tensor* viewed;  // The tensor whose memory it lies in, or null.
  std::size_t view_offset;
  const void* data;
  std::array<char, 64> name;
};
// What ggml_tensor_overhead gives where tensors have that layout.
inline constexpr std::size_t kTensorOverhead = 368;

// Its other arrays are null, so that the tokens follow those in the cache, and only the last token
// has logits.
struct Batch {
  std::int32_t count;
  const std::int32_t* tokens;
  std::array<void*, 5> others;
};

// With `ask`, whether to compute the graph up to this node and then call again without `ask`.
// Without, whether to go on.
using NodeCallback = bool(const Tensor* node, bool ask, void* data);
using Describe = const char*(const Tensor*);

using Text = const char*;
using Int = std::int32_t;
using Size = std::size_t;

inline constexpr Function<Text()> kVersion{"llama_version"};
inline constexpr Function<void()> kBackendInit{"llama_backend_init"};
inline constexpr Function<Text()> kSystemInfo{"llama_print_system_info"};
inline constexpr Function<void(void (*)(int level, Text, void*), void*)> kLogSet{"llama_log_set"};
inline constexpr Function<void(void*, void*)> kLogGet{"llama_log_get"};
inline constexpr Function<Text(int)> kFlashAttentionName{"llama_flash_attn_type_name"};

inline constexpr Function<Parameters()> kModelDefaults{"llama_model_default_params"};
inline constexpr Function<Model*(Text path, Parameters)> kLoadModel{"llama_model_load_from_file"};
inline constexpr Function<void(Model*)> kFreeModel{"llama_model_free"};
inline constexpr Function<const Vocabulary*(const Model*)> kVocabulary{"llama_model_get_vocab"};
inline constexpr Function<Int(const Vocabulary*)> kCountTokens{"llama_vocab_n_tokens"};
inline constexpr Function<int(const Vocabulary*)> kVocabularyType{"llama_vocab_type"};
inline constexpr Function<Int(const Vocabulary*, Text, Int size, Int* ids, Int room,
                              bool adds_special, bool parses_special)>
    kTokenise{"llama_tokenize"};

inline constexpr Function<Parameters()> kContextDefaults{"llama_context_default_params"};
inline constexpr Function<Context*(Model*, Parameters)> kNewContext{"llama_init_from_model"};
inline constexpr Function<void(Context*)> kFreeContext{"llama_free"};
inline constexpr Function<std::uint32_t(const Context*)> kBatchSize{"llama_n_batch"};
inline constexpr Function<void(Context*, Int, Int)> kSetThreads{"llama_set_n_threads"};
inline constexpr Function<void(Context*, Pool*, Pool*)> kAttachPool{"llama_attach_threadpool"};
inline constexpr Function<Int(Context*, Batch)> kDecode{"llama_decode"};
inline constexpr Function<const float*(Context*, Int)> kLogits{"llama_get_logits_ith"};

inline constexpr Function<Memory*(const Context*)> kMemory{"llama_get_memory"};
inline constexpr Function<void(Memory*, bool data)> kClearMemory{"llama_memory_clear"};
inline constexpr Function<bool(Memory*, Int sequence, Int from, Int to)> kForget{
    "llama_memory_seq_rm"};
inline constexpr Function<Size(Context*, Int sequence)> kStateSize{"llama_state_seq_get_size"};
inline constexpr Function<Size(Context*, Text path, Int sequence, const Int* ids, Size count)>
    kSaveState{"llama_state_seq_save_file"};
inline constexpr Function<Size(Context*, Text path, Int sequence, Int* ids, Size room, Size* count)>
    kLoadState{"llama_state_seq_load_file"};

inline constexpr Function<Text()> kGgmlVersion{"ggml_version"};
inline constexpr Function<Size()> kOverhead{"ggml_tensor_overhead"};
inline constexpr Function<Describe> kTypeOfNode{"ggml_op_desc"};
inline constexpr Function<Describe> kNameOfNode{"ggml_get_name"};
inline constexpr Function<std::int64_t(const Tensor*)> kCountElements{"ggml_nelements"};
inline constexpr Function<Text(Int type)> kTypeName{"ggml_type_name"};
inline constexpr Function<Size(Int type)> kBytesOfBlock{"ggml_type_size"};
inline constexpr Function<std::int64_t(Int type)> kElementsOfBlock{"ggml_blck_size"};
inline constexpr Function<bool(Buffer*)> kIsHostBuffer{"ggml_backend_buffer_is_host"};
inline constexpr Function<Text(Buffer*)> kBufferName{"ggml_backend_buffer_name"};

inline constexpr Function<void(Text folder)> kLoadBackends{"ggml_backend_load_all_from_path"};
inline constexpr Function<Registry*(Text name)> kFindRegistry{"ggml_backend_reg_by_name"};
inline constexpr Function<Text(Registry*)> kRegistryName{"ggml_backend_reg_name"};
inline constexpr Function<void*(Registry*, Text name)> kFindFunction{
    "ggml_backend_reg_get_proc_address"};
inline constexpr Function<Size()> kCountDevices{"ggml_backend_dev_count"};
inline constexpr Function<Device*(Size)> kDevice{"ggml_backend_dev_get"};
inline constexpr Function<Text(Device*)> kDeviceDescription{"ggml_backend_dev_description"};
inline constexpr Function<Registry*(Device*)> kRegistryOf{"ggml_backend_dev_backend_reg"};

inline constexpr Function<void(Parameters*, int threads)> kPoolDefaults{
    "ggml_threadpool_params_init"};
// These two are found through the CPU's registry.
inline constexpr Function<Pool*(Parameters*)> kNewPool{"ggml_threadpool_new"};
inline constexpr Function<void(Pool*)> kFreePool{"ggml_threadpool_free"};

}  // namespace opmeter::llamacpp::abi
