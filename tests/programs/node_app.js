// Runs a model with an input x of Nx64, and prints the results.
const ort = require('onnxruntime-node');

ort.InferenceSession.create(process.argv[2]).then(async (session) => {
  for (let i = 0; i < 10; i++) {
    const x = new ort.Tensor(new Float32Array(128).fill(i), [2, 64]);
    console.log((await session.run({x})).y.data[0]);
  }
});
