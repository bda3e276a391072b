#include "analysis/names.h"

#include <gmock/gmock.h>

#include "analysis/family.h"

namespace opmeter {
namespace {

TEST(Names, AKernelKeepsItsOwnNameAndGetsAFamily) {
  struct Row {
    std::string_view name;
    std::string_view short_name;
    std::string_view family;
  };
  for (const auto& [name, short_name, family] : std::to_array<Row>({
           {"void demo::big_matmul_kernel<c10::BFloat16, int>(demo::View<2ul>, bool)",
            "big_matmul_kernel", "matmul"},
           {"void at::native::(anonymous namespace)::cunn_SoftMaxForward<4, float>(float*)",
            "cunn_SoftMaxForward", "softmax"},
           {"void cutlass::Kernel2<cutlass_80_tensorop_s1688gemm_64x64>(cutlass_80::Params)",
            "cutlass_80_tensorop_s1688gemm_64x64", "matmul"},
           {"sm90_xmma_fprop_implicit_gemm_f16", "sm90_xmma_fprop_implicit_gemm_f16",
            "convolution"},
           {"void flash::flash_fwd_splitkv_kernel<Traits<64>>(Params)", "flash_fwd_splitkv_kernel",
            "attention"},
           {"void vllm::reshape_and_cache_flash_kernel<short>(short*)",
            "reshape_and_cache_flash_kernel", "data movement"},
           {"void vllm::rms_norm_kernel<c10::Half>(c10::Half*)", "rms_norm_kernel",
            "normalisation"},
           {"triton_poi_fused_copy_mul_silu_0", "triton_poi_fused_copy_mul_silu_0", "activation"},
           {"Memcpy HtoD (Pageable -> Device)", "Memcpy HtoD (Pageable -> Device)",
            "data movement"},
           {"ncclDevKernel_AllGather_RING_LL(ncclDevComm*)", "ncclDevKernel_AllGather_RING_LL",
            "other"},
           {"std::enable_if<(8 != 0) && A<B>::c, void>::type vllm::add_rms_norm_kernel<c10::Half, "
            "8>(int)",
            "add_rms_norm_kernel", "normalisation"},
           {"std::enable_if<true, void>::type internal::gemvx::kernel<int, __half>(P<int>)",
            "gemvx::kernel", "matmul"},
           {"void cutlass::device_kernel<flash::enable_sm90_or_later<flash::FlashAttnFwdSm90<A, B> "
            "> >(P)",
            "FlashAttnFwdSm90", "attention"},
           {"((", "((", "other"},
       })) {
    EXPECT_EQ(ShortKernelName(name), short_name);
    EXPECT_EQ(FamilyOfKernel(short_name), family) << name;
  }
}

TEST(Names, AFusedLayerGoesByItsHeaviestNode) {
  const std::string_view name = "w + /a/QuantizeLinear + /a/Add + /a/conv/Conv_2 + /a/Relu";
  EXPECT_EQ(TypeInName(name), "Conv");
  EXPECT_EQ(MainPartOf(name), "/a/conv/Conv_2 + …");
  EXPECT_EQ(TypeInName("node_MatMul_25"), "MatMul");
  EXPECT_EQ(TypeInName("my head"), "");
  EXPECT_EQ(TypeInName("{ForeignNode[w + /a/MatMul.../b/Add]}"), "");
  EXPECT_EQ(TypeInName("PWN(PWN(/a/Sigmoid), /a/Mul)"), "PointWise");
  EXPECT_EQ(MainPartOf("/a/Conv || /b/Conv"), "/a/Conv || …");
  EXPECT_EQ(MainPartOf("net/Relu6;net/Conv2D"), "net/Relu6;…");
}

}  // namespace
}  // namespace opmeter
