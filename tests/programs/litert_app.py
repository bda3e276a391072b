"""Runs a model of 1x64x64x3 in each of LiteRT's three ways, and prints the results."""

import sys
from pathlib import Path

import numpy as np
from ai_edge_litert.compiled_model import CompiledModel
from ai_edge_litert.interpreter import Interpreter

image = np.ones((1, 64, 64, 3), "f")
interpreter = Interpreter(sys.argv[1], num_threads=2)
interpreter.allocate_tensors()
interpreter.set_tensor(interpreter.get_input_details()[0]["index"], image)
interpreter.invoke()
print(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]))
runner = interpreter.get_signature_runner()
print(runner(**dict.fromkeys(runner.get_input_details(), image)))

compiled = CompiledModel.from_buffer(Path(sys.argv[1]).read_bytes())
inputs, outputs = compiled.create_input_buffers(0), compiled.create_output_buffers(0)
inputs[0].write(image)
for _ in range(3):
    compiled.run_by_index(0, inputs, outputs)
print(outputs[0].read(3, np.float32))
