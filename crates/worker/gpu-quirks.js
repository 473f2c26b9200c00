// What wgpu needs of this worker's WebGPU, in browsers that would refuse it or keep it waiting.

/**
 * @typedef {{queue: {submit: (commands: []) => void}}} Device
 * @typedef {{prototype: {requestDevice: (options: object) => Promise<Device>}}} AdapterClass
 * @typedef {{prototype: {mapAsync: (...range: number[]) => Promise<void>}}} BufferClass
 */

const { GPUAdapter, GPUBuffer } = /** @type {{GPUAdapter: AdapterClass, GPUBuffer: BufferClass}} */ (/** @type {unknown} */ (self));
/** @type {Device | undefined} */
let device;

// wgpu asks for each default limit by name, and a browser refuses the names that are newer than itself.
const { requestDevice } = GPUAdapter.prototype;
GPUAdapter.prototype.requestDevice = async function (/** @type {object} */ options) {
  device = await requestDevice.call(this, { ...options, requiredLimits: {} });
  return device;
};

// Firefox looks for finished work only every 100 ms, or when more is submitted (its bug 1870699).
if (navigator.userAgent.includes("Firefox/")) {
  const { mapAsync } = GPUBuffer.prototype;
  GPUBuffer.prototype.mapAsync = function (/** @type {number[]} */ ...range) {
    const nudging = setInterval(() => device?.queue.submit([]), 1);
    return mapAsync.apply(this, range).finally(() => clearInterval(nudging));
  };
}
