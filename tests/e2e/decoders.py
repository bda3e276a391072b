"""One small decoder with random weights, written as each exporter would write it."""

import json

import gguf
import numpy as np
import onnx
from command import CACHE
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer, models, pre_tokenizers

HIDDEN, HEADS, HEAD, WIDE, LAYERS, VOCABULARY, LONGEST = 64, 2, 32, 128, 3, 1024, 4096
EPSILON = 1e-5
TEXT = "The cache carries each step's keys,\nand a façade 日本 of bytes."
LLAMAS = {name: CACHE / "llama" / name for name in ("old", "new")}
MERGE = "Ġ", "t"
TOKENS = [*sorted(pre_tokenizers.ByteLevel.alphabet()), "".join(MERGE)]
TOKENS += [f"<unused{number}>" for number in range(len(TOKENS), VOCABULARY)]


def make_weights(noise=0.0, wide=(WIDE,) * LAYERS):
    """By GGUF's names, with a row for each output. All heads share one head of keys and values."""
    shapes = {"token_embd": (VOCABULARY, HIDDEN), "output": (VOCABULARY, HIDDEN)}
    for layer, size in enumerate(wide):
        own = {
            **dict.fromkeys(("attn_q", "attn_output"), (HIDDEN, HIDDEN)),
            **dict.fromkeys(("attn_k", "attn_v"), (HEAD, HIDDEN)),
            **dict.fromkeys(("ffn_gate", "ffn_up"), (size, HIDDEN)),
            "ffn_down": (HIDDEN, size),
        }
        shapes |= {f"blk.{layer}.{name}": shape for name, shape in own.items()}
    random, other = np.random.default_rng(0), np.random.default_rng(1)
    return {
        name: (
            (random.normal(size=shape) + noise * other.normal(size=shape)) / shape[1] ** 0.5
        ).astype("f")
        for name, shape in shapes.items()
    }


WEIGHTS = make_weights()
ANGLES = np.outer(np.arange(LONGEST), 10000.0 ** (-np.arange(0, HEAD, 2) / HEAD))
# A head times this has each pair of neighbours turned by a right angle.
TURN = np.kron(np.eye(HEAD // 2), [[0, 1], [-1, 0]]).astype("f")


def one_pass(ids, weights=WEIGHTS):
    """The logits at every position, with no cache."""
    cos, sin = (np.repeat(wave(ANGLES[: len(ids)]), 2, 1) for wave in (np.cos, np.sin))

    def norm(x):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + EPSILON)

    def heads(x):
        return x.reshape(len(ids), -1, HEAD).swapaxes(0, 1)

    x = weights["token_embd"][ids].astype("d")
    for layer in range(LAYERS):
        own = {name.split(".")[-1]: one.T for name, one in weights.items() if f".{layer}." in name}
        q, k, v = (heads(norm(x) @ own[f"attn_{part}"]) for part in "qkv")
        q, k = (one * cos + one @ TURN * sin for one in (q, k))
        scores = np.tril(np.exp(q @ k.swapaxes(1, 2) / HEAD**0.5))
        mixed = scores / scores.sum(-1, keepdims=True) @ v
        x = x + mixed.swapaxes(0, 1).reshape(-1, HIDDEN) @ own["attn_output"]
        gate = norm(x) @ own["ffn_gate"]
        x = x + (gate / (1 + np.exp(-gate)) * (norm(x) @ own["ffn_up"])) @ own["ffn_down"]
    return norm(x) @ weights["output"].T


def tokenizer():
    made = Tokenizer(models.BPE({token: number for number, token in enumerate(TOKENS)}, [MERGE]))
    made.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    return made


def as_gguf(path, weights=WEIGHTS, architecture="llama", **options):
    writer = gguf.GGUFWriter(path, architecture, **options)
    writer.add_context_length(LONGEST)
    writer.add_embedding_length(HIDDEN)
    writer.add_block_count(LAYERS)
    writer.add_feed_forward_length(WIDE)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(1)
    writer.add_layer_norm_rms_eps(EPSILON)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(TOKENS)
    writer.add_token_merges([" ".join(MERGE)])
    writer.add_bos_token_id(VOCABULARY - 2)
    writer.add_eos_token_id(VOCABULARY - 1)
    writer.add_add_bos_token(False)
    norms = [f"blk.{layer}.{kind}_norm" for layer in range(LAYERS) for kind in ("attn", "ffn")]
    for name, array in (
        weights | dict.fromkeys([*norms, "output_norm"], np.ones(HIDDEN, "f"))
    ).items():
        writer.add_tensor(f"{name}.weight", array)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


class Export:
    """`fused` is as onnxruntime-genai's builder writes, and otherwise it is as Optimum does."""

    def __init__(self, weights, fused, has_past=True, last_only=False):
        self.weights, self.fused, self.has_past = weights, fused, has_past
        self.nodes, self.constants, self.inputs, self.outputs = [], [], [], []
        self.declare(self.inputs, "input_ids", ["batch_size", "sequence_length"], TensorProto.INT64)
        self.declare(
            self.inputs, "attention_mask", ["batch_size", "total_length"], TensorProto.INT64
        )
        positions = 1 if last_only else "sequence_length"
        self.declare(self.outputs, "logits", ["batch_size", positions, len(weights["output"])])
        self.shared = self.lengths() if fused else self.positions()
        x = self.node("Gather", "/model/embed_tokens", weights["token_embd"], "input_ids")
        for layer in range(LAYERS):
            x = self.block(x, layer)
        normed = self.norm("/model/norm", x)
        if last_only:
            ends = np.array([-1]), np.array([LONGEST]), np.array([1])
            normed = self.node("Slice", "/model/last", normed, *ends)
        self.node("MatMul", "/lm_head", normed, weights["output"].T, outputs=["logits"])

    @staticmethod
    def declare(values, name, shape, kind=TensorProto.FLOAT):
        values.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def node(self, kind, scope, *inputs, outputs=None, **attributes):
        name = f"{scope}/{kind}"
        names = [one if isinstance(one, str) else f"{name}:{i}" for i, one in enumerate(inputs)]
        for own, value in zip(names, inputs, strict=True):
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(np.asarray(value), own))
        outputs = outputs or [f"{name}_output"]
        self.nodes.append(helper.make_node(kind, names, outputs, name, **attributes))
        return outputs[0]

    def norm(self, scope, x):
        return self.node("RMSNormalization", scope, x, np.ones(HIDDEN, "f"), epsilon=EPSILON)

    def lengths(self):
        mask = self.node("Cast", "/model/mask", "attention_mask", to=TensorProto.INT32)
        total = self.node("ReduceSum", "/model/mask", mask, [1], keepdims=0)
        most = self.node("ReduceMax", "/model/mask", total, keepdims=0)
        return self.node("Sub", "/model/mask", total, np.int32(1)), most

    def positions(self):
        shape = ["batch_size", "sequence_length"]
        ids = self.declare(self.inputs, "position_ids", shape, TensorProto.INT64)
        waves = [
            self.node(
                "Gather", f"/model/{wave.__name__}", np.repeat(wave(ANGLES), 2, 1).astype("f"), ids
            )
            for wave in (np.cos, np.sin)
        ]
        keys = self.node("CumSum", "/model/mask", "attention_mask", np.int64(1), exclusive=1)
        later = self.node(
            "Greater", "/model/mask", keys, self.node("Transpose", "/model/mask", ids)
        )
        return *waves, self.node("Where", "/model/mask", later, np.float32(-1e9), np.float32(0))

    def caches(self, layer):
        """The names of the keys' and the values' inputs, and then of their outputs."""
        size = "kv_cache_dim" if self.fused else HEAD
        past = [f"past_key_values.{layer}.{part}" for part in ("key", "value")]
        present = [name.replace("past_key_values", "present") for name in past]
        for before, after in zip(past, present, strict=True):
            if self.has_past:
                self.declare(self.inputs, before, ["batch_size", 1, "past_sequence_length", size])
            self.declare(self.outputs, after, ["batch_size", 1, "total_length", size])
        return past, present

    def fused_attention(self, scope, parts, past, present):
        waves = [wave(ANGLES).astype("f") for wave in (np.cos, np.sin)]
        return self.node(
            *("GroupQueryAttention", scope, *parts, *past, *self.shared, *waves),
            outputs=[f"{scope}/mixed", *present],
            domain="com.microsoft",
            **{"num_heads": HEADS, "kv_num_heads": 1, "do_rotary": 1, "rotary_interleaved": 1},
        )

    def plain_attention(self, scope, parts, past, present):
        cos, sin, mask = self.shared
        heads = []
        for name, x in zip("qkv", parts, strict=True):
            own = f"{scope}/{name}"
            x = self.node("Reshape", own, x, [0, 0, -1, HEAD])
            x = self.node("Transpose", own, x, perm=[0, 2, 1, 3])
            if name != "v":
                turned = self.node("Mul", f"{own}/sin", self.node("MatMul", own, x, TURN), sin)
                x = self.node("Add", own, self.node("Mul", own, x, cos), turned)
            heads.append(x)
        for x, before, after in zip(heads[1:], past, present, strict=True):
            both = [before, x] if self.has_past else [x]
            self.node("Concat", f"{scope}/{after.split('.')[-1]}", *both, outputs=[after], axis=2)
        keys = self.node("Transpose", scope, present[0], perm=[0, 1, 3, 2])
        scores = self.node(
            "Div", scope, self.node("MatMul", scope, heads[0], keys), np.float32(HEAD**0.5)
        )
        scores = self.node("Softmax", scope, self.node("Add", scope, scores, mask))
        mixed = self.node("MatMul", f"{scope}/mix", scores, present[1])
        mixed = self.node("Transpose", f"{scope}/mix", mixed, perm=[0, 2, 1, 3])
        return self.node("Reshape", f"{scope}/mix", mixed, [0, 0, HIDDEN])

    def block(self, x, layer):
        scope = f"/model/layers.{layer}"

        def project(part, value, weight):
            return self.node(
                "MatMul", f"{scope}/{part}_proj", value, self.weights[f"blk.{layer}.{weight}"].T
            )

        normed = self.norm(f"{scope}/input_layernorm", x)
        parts = [project(f"attn/{name}", normed, f"attn_{name}") for name in "qkv"]
        attend = self.fused_attention if self.fused else self.plain_attention
        mixed = attend(f"{scope}/attn", parts, *self.caches(layer))
        x = self.node("Add", scope, x, project("attn/o", mixed, "attn_output"))
        normed = self.norm(f"{scope}/post_layernorm", x)
        gate = project("mlp/gate", normed, "ffn_gate")
        gate = self.node(
            "Mul", f"{scope}/mlp/act", gate, self.node("Sigmoid", f"{scope}/mlp/act", gate)
        )
        wide = self.node("Mul", f"{scope}/mlp", gate, project("mlp/up", normed, "ffn_up"))
        return self.node("Add", f"{scope}/mlp", x, project("mlp/down", wide, "ffn_down"))

    def save(self, path):
        graph = helper.make_graph(self.nodes, "decoder", self.inputs, self.outputs, self.constants)
        opsets = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
        path.parent.mkdir(exist_ok=True)
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)
        tokenizer().save(str(path.with_name("tokenizer.json")))
        return path


def as_genai(folder, weights=WEIGHTS, shares_cache=True, last_only=False):
    Export(weights, fused=True, last_only=last_only).save(folder / "model.onnx")
    names = {part: f"%s.%%d.{part}" for part in ("key", "value")}
    decoder = {
        "filename": "model.onnx",
        "session_options": {"provider_options": []},
        "head_size": HEAD,
        "hidden_size": HIDDEN,
        "num_attention_heads": HEADS,
        "num_hidden_layers": LAYERS,
        "num_key_value_heads": 1,
        "inputs": {f"past_{part}_names": name % "past_key_values" for part, name in names.items()},
        "outputs": {f"present_{part}_names": name % "present" for part, name in names.items()},
    }
    ids = dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"), VOCABULARY - 1)
    model = {
        "type": "llama",
        "vocab_size": VOCABULARY,
        "context_length": LONGEST,
        "decoder": decoder,
    }
    search = {"max_length": LONGEST, "past_present_share_buffer": shares_cache}
    (folder / "genai_config.json").write_text(json.dumps({"model": model | ids, "search": search}))
    return folder


def as_optimum(folder, weights=WEIGHTS, in_two_files=False):
    if in_two_files:
        Export(weights, fused=False, has_past=False).save(folder / "decoder_model.onnx")
    name = "decoder_with_past_model.onnx" if in_two_files else "model.onnx"
    Export(weights, fused=False).save(folder / name)
    (folder / "config.json").write_text(json.dumps({"max_position_embeddings": LONGEST}))
    return folder


def as_merged(folder):
    """Its first step keeps the encoder's states in a cache, which later steps must find there."""
    folder.mkdir()
    cached = Export(WEIGHTS, fused=False)
    cross = "past_key_values.0.encoder.key"
    inputs = cached.inputs
    Export.declare(inputs, cross, ["batch_size", 1, "encoder_sequence_length_out", HIDDEN])
    Export.declare(
        inputs, "encoder_hidden_states", ["batch_size", "encoder_sequence_length", HIDDEN]
    )
    Export.declare(inputs, "use_cache_branch", [1], TensorProto.BOOL)
    first = Export(WEIGHTS, fused=False, has_past=False)
    present = ["present.0.encoder.key"]
    first.node("Unsqueeze", "/cross", "encoder_hidden_states", [1], outputs=present)
    last = cached.node("Gather", "/cross", cross, [127], axis=2)
    cached.node("Slice", "/cross", last, [0], [0], [2], outputs=present)
    branches = {}
    for role, export in ("then_branch", cached), ("else_branch", first):
        Export.declare(export.outputs, present[0], ["batch_size", 1, None, HIDDEN])
        graph = helper.make_graph(export.nodes, role, [], export.outputs, export.constants)
        renamed = {name: f"{role}:{name}" for node in graph.node for name in node.output}
        for node in graph.node:
            node.input[:] = [renamed.get(name, name) for name in node.input]
            node.output[:] = map(renamed.get, node.output)
        for output in graph.output:
            output.name = renamed[output.name]
        branches[role] = graph
    names = [one.name for one in cached.outputs]
    cached.nodes = [helper.make_node("If", ["use_cache_branch"], names, "choice", **branches)]
    cached.constants = []
    return cached.save(folder / "decoder_model_merged.onnx")


def phases(result):
    return {(one["name"], one["context"]): one for one in result["generation"]["phases"]}


def findings(phase):
    return {finding["code"]: finding for finding in phase["findings"]}
