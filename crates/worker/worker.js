// Chooses the build of the engine that this browser can run, and drives it from the event loop.
// The benchmark and the tests narrow the choice with `?threads=N` and `?relaxed=0`.

/**
 * What wasm-bindgen writes for the worker crate.
 * @typedef {object} Glue
 * @property {(options: {module_or_path: WebAssembly.Module, memory?: WebAssembly.Memory}) => Promise<unknown>} default
 * @property {new (memoryLimit: number) => Host} Host
 * @property {() => void} lendThread
 * @property {() => void} reportDeadThread
 *
 * @typedef {object} Host
 * @property {(json: string, blobs: Blob[]) => void} receive
 * @property {() => boolean} step
 */

const GIB = 2 ** 30;
const PAGES_IN_A_GIB = 2 ** 14;
/** Enough for the module's static data and its stack. */
const INITIAL_PAGES = 128;

/** A module of one function: `i32x4.splat` of zero twice, then `i16x8.relaxed_dot_i8x16_i7x16_s`. */
const RELAXED_SIMD_PROBE = Uint8Array.of(
  ...[0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 0, 1, 123, 3, 2, 1, 0],
  ...[10, 15, 1, 13, 0, 65, 0, 253, 17, 65, 0, 253, 17, 253, 146, 2, 11],
);

const options = new URLSearchParams(location.search);

/** @param {object} report A `Report` of the interface crate. */
function post(report) {
  postMessage(JSON.stringify(report));
}

/** @param {unknown} error */
function crash(error) {
  post({ crashed: String(error) });
  close();
}

/** A large device keeps two cores for the page. Beyond eight threads, memory bandwidth is the limit. */
function wantedThreads() {
  const cores = navigator.hardwareConcurrency || 1;
  return Number(options.get("threads")) || Math.min(cores, Math.max(4, cores - 2), 8);
}

/** Phones refuse to reserve a large shared memory, so smaller ones are tried too. */
function sharedMemory() {
  for (const gibibytes of [4, 2, 1]) {
    try {
      const memory = new WebAssembly.Memory({ initial: INITIAL_PAGES, maximum: gibibytes * PAGES_IN_A_GIB, shared: true });
      return { memory, bytes: gibibytes * GIB };
    } catch {
      continue;
    }
  }
  return undefined;
}

/**
 * @param {string} build
 * @param {number} helpers
 * @param {WebAssembly.Memory} [memory]
 */
async function instantiate(build, helpers, memory) {
  const script = new URL(`${build}/engine.js`, import.meta.url).href;
  const response = await fetch(new URL(`${build}/engine_bg.wasm`, import.meta.url));
  const module = await WebAssembly.compile(await response.arrayBuffer());
  /** @type {Glue} */
  const glue = await import(script);
  await glue.default({ module_or_path: module, memory });
  const startHelper = () =>
    new Promise((resolve, reject) => {
      const helper = new Worker(new URL("helper.js", import.meta.url), { type: "module" });
      helper.onmessage = resolve;
      helper.onerror = reject;
      helper.postMessage({ script, module, memory });
    });
  await Promise.all(Array.from({ length: helpers }, startHelper));
  return glue;
}

async function start() {
  const relaxed = options.get("relaxed") !== "0" && WebAssembly.validate(RELAXED_SIMD_PROBE);
  const simd = relaxed ? "relaxed" : "simd";
  const threads = wantedThreads();
  const shared = crossOriginIsolated && threads > 1 ? sharedMemory() : undefined;
  const threaded = shared && (await instantiate(`${simd}-threads`, threads - 1, shared.memory).catch(() => undefined));
  const glue = threaded ?? (await instantiate(simd, 0));

  const reason = !crossOriginIsolated ? "not_isolated" : threads === 1 ? "one_core" : "no_shared_memory";
  post({ started: { threads: threaded ? threads : 1, relaxed_simd: relaxed, single_thread_reason: threaded ? null : reason } });
  // Only Chromium tells the device's memory. A tab that takes much over half of it gets killed.
  const device = "deviceMemory" in navigator ? Number(navigator.deviceMemory) * GIB * 0.6 : Infinity;
  return new glue.Host(Math.min(device, 0.85 * (threaded ? shared.bytes : 4 * GIB)));
}

// A message to itself lets commands in between steps, without the 4 ms that a timer would wait.
const steps = new MessageChannel();
let isStepQueued = false;

function queueStep() {
  if (!isStepQueued) steps.port2.postMessage(null);
  isStepQueued = true;
}

/** @param {Host} host */
function serve(host) {
  /** @param {MessageEvent<[string, ...Blob[]]>} event */
  onmessage = ({ data: [json, ...blobs] }) => {
    host.receive(json, blobs);
    queueStep();
  };
  steps.port1.onmessage = () => {
    isStepQueued = false;
    if (host.step()) queueStep();
  };
}

addEventListener("error", (event) => {
  event.preventDefault();
  crash(event.message);
});
// The page sends nothing before it hears `started`, and no message can come between that and `serve`.
start().then(serve, crash);
