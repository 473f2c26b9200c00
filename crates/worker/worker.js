// Chooses the build of the engine that this browser can run, and drives it from the event loop.
// Options come from its address or its name. With `device=auto` or `gpu`, it takes a build for GPUs if there is one to use.
// The benchmark and the tests narrow the choice with `threads=N` and `relaxed=0`.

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
 * @property {(wish: string, adapter: string) => void} offerGpu Only in the builds for GPUs.
 *
 * What is needed of WebGPU.
 * @typedef {{vendor: string, architecture: string, description: string, isFallbackAdapter?: boolean}} AdapterInfo
 * @typedef {{info?: AdapterInfo, isFallbackAdapter?: boolean}} Adapter
 * @typedef {{requestAdapter: (options: object) => Promise<Adapter | null>}} WebGpu
 */

const GIB = 2 ** 30;
const PAGES_IN_A_GIB = 2 ** 14;
/** Enough for the module's static data and its stack. */
const INITIAL_PAGES = 128;
/** A driver that hangs must not keep the model from the CPU. */
const ADAPTER_MILLISECONDS = 10_000;

/** A module of one function: `i32x4.splat` of zero twice, then `i16x8.relaxed_dot_i8x16_i7x16_s`. */
const RELAXED_SIMD_PROBE = Uint8Array.of(
  ...[0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 0, 1, 123, 3, 2, 1, 0],
  ...[10, 15, 1, 13, 0, 65, 0, 253, 17, 65, 0, 253, 17, 253, 146, 2, 11],
);

const options = new URLSearchParams(`${location.search}&${self.name}`);

/** @param {object} report A `Report` or a `DeviceReport` of the interface crate. */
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
 * The first of `builds` that the host has. For its first minutes, `cargo xtask serve` has only `simd-threads`.
 * @param {string[]} builds
 */
async function compile(builds) {
  for (const build of new Set(builds)) {
    const response = await fetch(new URL(`${build}/engine_bg.wasm`, import.meta.url)).catch(() => undefined);
    if (response?.ok) return { build, module: await WebAssembly.compile(await response.arrayBuffer()) };
  }
  throw new Error("its code could not be fetched");
}

/**
 * @param {string[]} builds
 * @param {number} threads
 * @param {{memory: WebAssembly.Memory, bytes: number}} [shared]
 */
async function instantiate(builds, threads, shared) {
  const { build, module } = await compile(builds);
  const script = new URL(`${build}/engine.js`, import.meta.url).href;
  const memory = shared?.memory;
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
  await Promise.all(Array.from({ length: threads - 1 }, startHelper));
  return { glue, build, threads, bytes: shared?.bytes ?? 4 * GIB };
}

/**
 * The GPU's name, and any `Reason` not to fetch the code for it.
 * @param {string} wish
 * @returns {Promise<{adapter?: string, reason?: string}>}
 */
async function findGpu(wish) {
  if (wish === "cpu") return { reason: "cpu_was_chosen" };
  if (!("gpu" in navigator)) return { reason: isSecureContext ? "no_web_gpu" : "insecure" };
  const asked = /** @type {WebGpu} */ (navigator.gpu).requestAdapter({ powerPreference: "high-performance" });
  /** @type {Promise<null>} */
  const tooLate = new Promise((resolve) => setTimeout(resolve, ADAPTER_MILLISECONDS, null));
  const found = await Promise.race([asked, tooLate]).catch(() => null);
  if (!found) return { reason: "no_adapter" };
  const adapter = found.info?.description || `${found.info?.vendor ?? ""} ${found.info?.architecture ?? ""}`.trim() || "Not named by this browser";
  // Before version 136, Chromium had this on the adapter itself.
  const isSoftware = found.info?.isFallbackAdapter ?? found.isFallbackAdapter;
  return { adapter, reason: isSoftware && wish !== "gpu" ? "software_adapter" : undefined };
}

async function start() {
  const simd = options.get("relaxed") !== "0" && WebAssembly.validate(RELAXED_SIMD_PROBE) ? "relaxed" : "simd";
  const forGpu = `gpu-${simd}-threads`;
  // That runs on the CPU too, and may be the only one that an offline browser has.
  const threaded = async (/** @type {number} */ threads, builds = [`${simd}-threads`, "simd-threads", forGpu]) => {
    const shared = sharedMemory();
    return shared && instantiate(builds, threads, shared).catch(() => undefined);
  };
  // A threaded build runs without helpers too, where the host has no other.
  const single = () => instantiate([simd], 1).catch(async (error) => (await threaded(1)) ?? Promise.reject(error));
  const [wanted, wish] = [wantedThreads(), options.get("device")];
  const gpu = await findGpu(wish ?? "cpu");
  const startGpu = () => threaded(crossOriginIsolated ? wanted : 1, [forGpu]);
  const withGpu = !gpu.reason && (await import("./gpu-quirks.js").then(startGpu, () => undefined));
  const { glue, build, threads, bytes } = withGpu || (crossOriginIsolated && wanted > 1 && (await threaded(wanted))) || (await single());

  if (wish && !withGpu) post({ placed: { adapter: gpu.adapter, reason: gpu.reason ?? "no_code" } });
  const reason = !crossOriginIsolated ? "not_isolated" : wanted === 1 ? "one_core" : "no_shared_memory";
  post({ started: { threads, relaxed_simd: build.includes("relaxed"), single_thread_reason: threads > 1 ? null : reason } });
  // Only Chromium tells the device's memory. A tab that takes much over half of it gets killed.
  const device = "deviceMemory" in navigator ? Number(navigator.deviceMemory) * GIB * 0.6 : Infinity;
  const host = new glue.Host(Math.min(device, 0.85 * bytes));
  if (withGpu) host.offerGpu(wish ?? "", gpu.adapter ?? "");
  return host;
}

// A message to itself lets commands in between steps, without the 4 ms that a timer would wait.
const steps = new MessageChannel();
let isStepQueued = false;

function queueStep() {
  if (!isStepQueued) steps.port2.postMessage(null);
  isStepQueued = true;
}

// The engine calls it when the GPU has answered.
Object.assign(self, { queueStep });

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
