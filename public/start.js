// Starts the page, or says why this browser cannot.

import { watchControls } from "./controls.js";
import { prepare } from "./offline.js";

/** A module of one function: `i32x4.splat` of zero. */
const SIMD_PROBE = Uint8Array.of(
  ...[0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 0, 1, 123, 3, 2, 1, 0],
  ...[10, 8, 1, 6, 0, 65, 0, 253, 17, 11],
);

const notice = /** @type {HTMLElement} */ (document.getElementById("start"));

/** @param {string} cause */
function fail(cause) {
  notice.textContent = cause;
  notice.role = "alert";
  document.body.prepend(notice);
  document.body.dataset.model = "failed";
}

if (typeof WebAssembly !== "object" || !WebAssembly.validate(SIMD_PROBE)) {
  fail("This browser has no WebAssembly SIMD, which Twofold needs. Use Chrome or Edge 97, Firefox 114, Safari 16.4, or a later version.");
} else if (!(await prepare().catch(() => false))) {
  // Without a service worker, as on an insecure origin, the page works but cannot start offline.
  try {
    /** @type {[{default: (options: object) => Promise<unknown>, start: (worker: string) => Promise<void>}, Response]} */
    const [page, module] = await Promise.all([
      import(new URL("page/page.js", import.meta.url).href),
      fetch(new URL("page/page_bg.wasm.gzip", import.meta.url)),
    ]);
    if (!module.ok) throw new Error(`the server answered ${module.status}`);
    const unpacked = module.body?.pipeThrough(new DecompressionStream("gzip"));
    await page.default({ module_or_path: new Response(unpacked, { headers: { "Content-Type": "application/wasm" } }) });
    addEventListener("error", ({ error }) => {
      if (error instanceof WebAssembly.RuntimeError) fail("Twofold has crashed. Reload the page. What was saved is still there.");
    });
    watchControls();
    await page.start(new URL("worker.js", import.meta.url).href);
    notice.remove();
  } catch (error) {
    fail(`Twofold could not start (${error}). Check the connection, and reload the page.`);
    // Nobody could press Update on a page that does not start.
    if (document.documentElement.dataset.update) dispatchEvent(new Event("twofold-accept-update"));
  }
}
