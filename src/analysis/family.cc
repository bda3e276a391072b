#include "analysis/family.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

namespace opmeter {
namespace {

// Lists are of words with a space on each side, in lower case and with nothing but letters and
// digits.
struct Rule {
  std::string_view family;
  std::string_view types;  // Whole types.
  std::string_view parts;  // Parts of a type.
};

// A whole type is looked for first. Among parts the first rule wins, so QuantizedConv2D is a
// convolution and not a quantisation.
constexpr auto kRules = std::to_array<Rule>({
    {"control flow",
     " if loop scan while statelessif statelesswhile call callonce switch merge enter exit "
     "nextiteration loopcond noop arg retval partitionedcall statefulpartitionedcall ",
     " beamsearch greedysearch "},
    {"attention", " mha sdpa ", " attention "},
    {"data movement",
     " cast convert identity const constant parameter result input output variable variablev2 "
     "shape size rank range fill pack unpack flatten "
     "expand expanddims tile repeat view permute cat stack copy clone contiguous to noopreformat "
     "shuffle onehot constantofshape ",
     " reshape reorder reformat memcpy memset concat split slice gather scatter squeeze broadcast "
     "embeddinglookup depthtospace "
     "spacetodepth spacetobatch batchtospace readvariable "},
    {"convolution", " conv ",
     " convolution convgeneral conv1d conv2d conv3d convtranspose transposeconv convinteger "
     "fusedconv "
     "qlinearconv nhwcconv "},
    {"matmul", " mm bmm addmm linear dot einsum ",
     " matmul dotgeneral gemm fullyconnected matrixmultiply innerproduct "},
    {"recurrent", " rnn gru ", " lstm grucell grusequence rnncell rnnsequence "},
    {"normalisation", " lrn mvn rms ",
     " layernorm batchnorm groupnorm instancenorm rmsnorm normaliz "},
    {"softmax", " ", " softmax "},
    {"pooling", " ", " pool "},
    {"resize", " interpolate ", " resize upsample gridsample roialign "},
    {"reduction", " mean sum prod all any argmax argmin topk topkv2 cumsum ",
     " reduce nonmaxsuppression "},
    {"quantisation", " ", " quantiz fakequant "},
    {"activation",
     " elu selu celu tanh clip clamp logistic mish silu softplus softsign activation ",
     " relu gelu sigmoid swish "},
    {"elementwise",
     " add addv2 addn biasadd sub subtract mul multiply div divide realdiv floordiv mod floormod "
     "pow power sqrt rsqrt square exp log erf neg "
     "negative abs sign sin cos floor ceil round reciprocal max min maximum minimum equal notequal "
     "less lessequal lessorequal greater "
     "greaterequal greaterorequal not and or xor where select selectv2 scale squareddifference "
     "qlinearadd qlinearmul ",
     " elementwise eltwise pointwise logical "},
    {"data movement", " ", " transpose pad copy "},
});

// "Convolution (NHWC, F32) IGEMM" and "aten::_convolution" both give "convolution".
std::string Simplify(std::string_view type) {
  type = type.substr(0, type.find('('));
  if (const std::size_t colon = type.rfind(':'); colon != std::string_view::npos)
    type.remove_prefix(colon + 1);
  std::string word;
  for (const unsigned char c : type) {
    if (std::isalnum(c) != 0) word += static_cast<char>(std::tolower(c));
  }
  return word;
}

bool HasPartOf(std::string_view word, std::string_view parts) {
  for (std::size_t at = 1; at < parts.size();) {
    const std::size_t end = parts.find(' ', at);
    if (word.find(parts.substr(at, end - at)) != std::string_view::npos) return true;
    at = end + 1;
  }
  return false;
}

}  // namespace

std::string_view FamilyOf(std::string_view type) {
  const std::string word = Simplify(type);
  if (word.empty()) return "unknown";
  const std::string whole = " " + word + " ";
  auto rule = std::ranges::find_if(
      kRules, [&](const Rule& r) { return r.types.find(whole) != std::string_view::npos; });
  if (rule == kRules.end()) {
    rule = std::ranges::find_if(kRules, [&](const Rule& r) { return HasPartOf(word, r.parts); });
  }
  return rule == kRules.end() ? "other" : rule->family;
}

}  // namespace opmeter
