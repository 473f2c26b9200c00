// The other engines that run in a browser, each as a function that times one round.

/** @typedef {{prefill: number, decode: number, memory_mb: number}} Speed */

const MODULES = "/peers/node_modules";

/** @type {((prompt: number, written: number) => Promise<Speed>)[]} */
const rounds = [];

/**
 * wllama often fails to read a large blob that the browser holds in memory, so it gets a file on disk.
 * @param {string} url
 */
async function onDisk(url) {
  const folder = await navigator.storage.getDirectory();
  const handle = await folder.getFileHandle(`${rounds.length}.gguf`, { create: true });
  await (await fetch(url)).body?.pipeTo(await handle.createWritable());
  return handle.getFile();
}

const peers = {
  /**
   * @param {string} url
   * @param {number} threads
   */
  async wllama(url, threads) {
    const root = `${MODULES}/@wllama/wllama/esm`;
    const { Wllama } = await import(`${root}/index.js`);
    const engine = new Wllama({ default: `${root}/wasm/wllama.wasm` }, { suppressNativeLog: true });
    engine.setCompat(null);
    await engine.loadModel([await onDisk(url)], { n_threads: threads, n_ctx: 2048, n_gpu_layers: 0 });
    await engine.createCompletion({ prompt: "Count with me.", max_tokens: 8 });
    const round = async (/** @type {number} */ prompt, /** @type {number} */ written) => {
      const request = { prompt: " story".repeat(prompt), max_tokens: written, ignore_eos: true, cache_prompt: false };
      const { timings } = await engine.createCompletion(request);
      return { prefill: timings.prompt_per_second, decode: timings.predicted_per_second, memory_mb: 0 };
    };
    return rounds.push(round) - 1;
  },

  /**
   * @param {string} url
   * @param {number} threads
   * @param {number} width
   */
  async onnx(url, threads, width) {
    const runtime = await import(`${MODULES}/onnxruntime-web/dist/ort.wasm.min.mjs`);
    runtime.env.wasm.numThreads = threads;
    const graph = await runtime.InferenceSession.create(new Uint8Array(await (await fetch(url)).arrayBuffer()));
    const rate = async (/** @type {number} */ tokens, /** @type {number} */ passes) => {
      const input = new runtime.Tensor("float32", Float32Array.from({ length: tokens * width }, Math.random), [tokens, width]);
      const start = performance.now();
      for (let pass = 0; pass < passes; pass++) await graph.run({ input });
      return (1000 * tokens * passes) / (performance.now() - start);
    };
    await rate(64, 2);
    return rounds.push(async (prompt, written) => ({ prefill: await rate(prompt, 1), decode: await rate(1, written), memory_mb: 0 })) - 1;
  },

  /**
   * @param {number} index
   * @param {number} prompt
   * @param {number} written
   */
  round(index, prompt, written) {
    return rounds[index](prompt, written);
  },
};

Object.assign(globalThis, { peers });
