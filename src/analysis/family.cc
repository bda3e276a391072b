#include "analysis/family.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

namespace opmeter {
namespace {

constexpr std::string_view kControlFlow = "control flow";
constexpr std::string_view kDataMovement = "data movement";
constexpr std::string_view kOther = "other";
constexpr auto kNone = std::string_view::npos;

// Lists are of words with a space on each side, in lower case and with nothing but letters and
// digits.
struct Rule {
  std::string_view family;
  std::string_view types;  // Whole types.
  std::string_view parts;  // Parts of a type.
};

// A whole type is looked for first. Among parts the first rule wins, so QuantizedConv2D is a
// convolution and not a quantisation. From attention to elementwise, heavier work comes first.
constexpr auto kRules = std::to_array<Rule>({
    {kControlFlow,
     " if loop scan while statelessif statelesswhile case statelesscase cond conditional call "
     "callonce remotecall switch merge enter exit nextiteration loopcond noop arg retval "
     "devicearg deviceretval partitionedcall statefulpartitionedcall tensoriterator ",
     " beamsearch greedysearch "},
    {kDataMovement,
     " cast convert bitcast identity identityn const constant parameter result input output "
     "variable variablev2 readvalue assign shape shapeof size rank range arange iota fill full "
     "zero zeros zeroslike ones oneslike empty emptylike emptystrided pack unpack flatten "
     "unflatten expand expanddims tile repeat view unsafeview asstrided t permute cat stack unbind "
     "chunk narrow crop reverse reversev2 index indexselect embedding copy clone contiguous to "
     "detach noopreformat shuffle onehot constantofshape send recv hostsend hostrecv ",
     " reshape reorder reformat memcpy memset concat split slice gather scatter squeeze broadcast "
     "embeddinglookup depthtospace spacetodepth spacetobatch batchtospace readvariable "},
    {"attention", " mha sdpa ", " attention "},
    {"convolution", " conv deconv ",
     " convolution convgeneral conv1d conv2d conv3d convtranspose transposeconv convinteger "
     "fusedconv qlinearconv nhwcconv "},
    {"matmul", " mm bmm addmm baddbmm linear dot einsum ",
     " matmul dotgeneral gemm fullyconnected matrixmultiply innerproduct "},
    {"recurrent", " rnn gru ", " lstm grucell grusequence rnncell rnnsequence "},
    {"normalisation", " lrn mvn rms ",
     " layernorm batchnorm groupnorm instancenorm rmsnorm normaliz "},
    {"softmax", " ", " softmax "},
    {"pooling", " pool ", " pooling maxpool avgpool averagepool lppool l2pool roipool "},
    {"resize", " interpolate ", " resize upsample gridsample roialign "},
    {"reduction", " mean sum prod all any amax amin argmax argmin topk topkv2 cumsum ",
     " reduce nonmaxsuppression "},
    {"quantisation", " ", " quantiz fakequant "},
    {"activation",
     " elu selu celu tanh hardtanh clip clamp clampmin clampmax threshold logistic mish silu "
     "softplus softsign activation ",
     " relu gelu sigmoid swish "},
    {"elementwise",
     " add addv2 addn biasadd sub rsub subtract mul multiply div divide realdiv floordiv mod "
     "floormod pow power sqrt rsqrt squareroot reciprocalsquareroot square exp exponential log erf "
     "neg negate negative abs sign sin sine cos cosine floor ceil ceiling round reciprocal max min "
     "maximum minimum compare eq ne lt le gt ge equal notequal less lessequal lessorequal greater "
     "greaterequal greaterorequal not and or xor where maskedfill select selectv2 scale "
     "squareddifference qlinearadd qlinearmul ",
     " elementwise eltwise pointwise logical "},
    {kDataMovement, " ", " transpose pad copy "},
});

// The words of the GPU libraries' kernels. The first rule wins, as a convolution's kernel may be
// named for the matrix product that it uses.
constexpr auto kKernelRules = std::to_array<Rule>({
    {kOther, " ", " nccl rccl allreduce crossdevicereduce "},
    {kDataMovement, " ", " memcpy memset reshapeandcache nchwtonhwc nhwctonchw "},
    {"attention", " ", " attention attn fmha flashfwd flashbwd batchdecode batchprefill "},
    {"convolution", " ",
     " fprop dgrad wgrad winograd implicitgemm convolve conv2d conv3d convdepthwise scudnn "},
    {"matmul", " ", " gemm gemv matmul nvjet marlin cijk splitkreduce fusedmoe "},
    {"normalisation", " ", " bnfw bnbw "},
});

// "Convolution (NHWC, F32) IGEMM", "aten::_convolution", "ConvolutionBackward0" and XLA's
// "wrapped_convolution" all give "convolution".
std::string Simplify(std::string_view type) {
  type = type.substr(0, type.find('('));
  type.remove_prefix(type.rfind(':') + 1);
  if (type.starts_with("wrapped_")) type.remove_prefix(type.find('_'));
  std::string word;
  for (const unsigned char c : type) {
    if (std::isalnum(c) != 0) word += static_cast<char>(std::tolower(c));
  }
  return word.substr(0, word.find("backward", 1));
}

bool IsListed(std::string_view word, std::string_view list) {
  return list.find(" " + std::string(word) + " ") != kNone;
}

bool HasPartOf(std::string_view word, std::string_view parts) {
  for (std::size_t at = 1; at < parts.size();) {
    const std::size_t end = parts.find(' ', at);
    if (word.find(parts.substr(at, end - at)) != kNone) return true;
    at = end + 1;
  }
  return false;
}

const Rule* RuleFor(std::string_view word) {
  auto rule = std::ranges::find_if(kRules, [&](const Rule& r) { return IsListed(word, r.types); });
  if (rule == kRules.end()) {
    rule = std::ranges::find_if(kRules, [&](const Rule& r) { return HasPartOf(word, r.parts); });
  }
  return rule == kRules.end() ? nullptr : &*rule;
}

// XLA names a fusion after some of its instructions, as in "broadcast_add_fusion". The heaviest
// decides. The "loop" or "input" that a GPU's starts with is the kind of fusion.
std::string_view FamilyOfFusion(std::string_view type) {
  if (type.starts_with("loop_") || type.starts_with("input_")) type.remove_prefix(type.find('_'));
  const Rule* heaviest = nullptr;
  while (!type.empty()) {
    const std::string_view word = type.substr(0, type.find('_'));
    type.remove_prefix(std::min(word.size() + 1, type.size()));
    const Rule* rule = RuleFor(Simplify(word));
    if (rule == nullptr || rule->family == kControlFlow) continue;
    if (rule->family == kDataMovement) rule = &kRules.back();
    if (heaviest == nullptr || rule < heaviest) heaviest = rule;
  }
  return heaviest == nullptr ? kOther : heaviest->family;
}

}  // namespace

std::string_view FamilyOf(std::span<const OwnFamily> own, std::string_view type) {
  const std::string word = Simplify(type);
  if (word.empty()) return "unknown";
  for (const OwnFamily& one : own) {
    const bool is_lower_case = type[0] >= 'a' && type[0] <= 'z';
    if (IsListed(word, one.types) && !(one.only_if_capitalised && is_lower_case)) return one.family;
  }
  // XNNPACK quantises with its cast, as in "Convert (NC, F32, QD8)".
  if (word == "convert" && type.find(", Q") != kNone) return "quantisation";
  if (type.find("_fusion") != kNone) return FamilyOfFusion(type);
  const Rule* rule = RuleFor(word);
  return rule == nullptr ? kOther : rule->family;
}

std::string_view FamilyOfExported(std::string_view type) {
  return FamilyOf({&kCombinesTensors, 1}, type);
}

std::string_view FamilyOfKernel(std::string_view name) {
  // A namespace is left in a kernel's name only where it says more than the rest.
  name = name.substr(0, name.find("::"));
  const std::string word = Simplify(name);
  for (const Rule& rule : kKernelRules) {
    if (HasPartOf(word, rule.parts)) return rule.family;
  }
  // A word such as "split" or "copy" says less than the work that another word names.
  const std::string_view by_words = FamilyOfFusion(name);
  const Rule* const by_parts = RuleFor(word);
  const bool says_more = by_parts != nullptr && by_parts->family != kControlFlow &&
                         (by_parts->family != kDataMovement || by_words == kOther);
  return says_more ? by_parts->family : by_words;
}

}  // namespace opmeter
