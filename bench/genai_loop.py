"""A chat loop on onnxruntime-genai: genai_loop.py FOLDER THREADS CONTEXT NEW_TOKENS TURNS

It prints the tokens a second of each phase, without the first turn.
"""

import json
import sys
import time

import numpy as np
import onnxruntime_genai as genai


def main(folder: str, threads: int, context: int, new_tokens: int, turns: int) -> None:
    config = genai.Config(folder)
    options = {"session_options": {"intra_op_num_threads": threads}}
    config.overlay(json.dumps({"model": {"decoder": options}}))
    model, random = genai.Model(config), np.random.default_rng(0)
    seconds = []
    for _ in range(turns):
        parameters = genai.GeneratorParams(model)
        length = context + new_tokens + 1
        parameters.set_search_options(max_length=length, min_length=length, do_sample=False)
        generator = genai.Generator(model, parameters)
        start = time.perf_counter()
        generator.append_tokens(random.integers(100, 40000, context))
        generator.generate_next_token()  # From the prefill's logits.
        first = time.perf_counter()
        for _ in range(new_tokens):
            generator.generate_next_token()
        seconds.append((first - start, time.perf_counter() - first))
    prefill, decode = np.mean(seconds[1:], axis=0)
    print(json.dumps({"prefill": context / prefill, "decode": new_tokens / decode}))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
