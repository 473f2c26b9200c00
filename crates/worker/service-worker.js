// Serves the app's own files offline, with the headers that threads need. Models are in IndexedDB, and pass it by.

/**
 * The site's build fills this in.
 * @type {{code: string, page: string[], engine: string[]}}
 */
const BUILD = JSON.parse("BUILD_JSON");

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const root = worker.registration.scope;
/** Several copies of Twofold can share an origin, under different paths. */
const CACHE_PREFIX = `twofold ${root} `;
const CACHE = CACHE_PREFIX + BUILD.code;
/** The last version's files stay, for a tab that is still open on it. */
const KEPT_VERSIONS = 2;
const HEADERS = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
  "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; script-src 'self' 'wasm-unsafe-eval'",
};

/**
 * Of any version. Its folder's name tells them apart.
 * @param {string} url
 */
function isCode(url) {
  return url.startsWith(root) && /^app-[0-9a-f]{12}\//.test(url.slice(root.length));
}

/** Oldest first. */
async function ownCaches() {
  return (await caches.keys()).filter((name) => name.startsWith(CACHE_PREFIX));
}

/**
 * Some hosts answer for a missing file with a web page, and a cache on the way may hold an older index.
 * @param {string} url
 * @param {Response} response
 */
async function isRight(url, response) {
  if (url === root) return response.ok && (await response.clone().text()).includes(BUILD.code);
  return response.ok && !response.headers.get("content-type")?.includes("html");
}

/** An update also fetches those builds of the engine that this browser has used. */
async function install() {
  const older = await Promise.all((await ownCaches()).map(async (name) => (await caches.open(name)).keys()));
  const used = BUILD.engine.filter((path) => older.flat().some(({ url }) => url.endsWith(path.slice(BUILD.code.length))));
  const cache = await caches.open(CACHE);
  const keep = async (/** @type {string} */ path) => {
    const response = await fetch(root + path, { cache: "no-cache" });
    if (!(await isRight(root + path, response))) throw new Error(`${root}${path} is missing or stale`);
    await cache.put(root + path, response);
  };
  await Promise.all([...BUILD.page, ...used].map(keep));
}

async function activate() {
  const others = (await ownCaches()).filter((name) => name !== CACHE);
  await Promise.all(others.slice(0, 1 - KEPT_VERSIONS).map((name) => caches.delete(name)));
  await worker.clients.claim();
}

/** @param {string} url */
async function answer(url) {
  let response = await caches.match(url, isCode(url) ? {} : { cacheName: CACHE }).catch(() => undefined);
  if (!response) {
    response = await fetch(url);
    const copy = (await isRight(url, response)) && response.clone();
    // A full disk costs only the offline start.
    if (copy) await caches.open(CACHE).then((cache) => cache.put(url, copy)).catch(() => undefined);
  }
  const headers = new Headers(response.headers);
  for (const [name, value] of Object.entries(HEADERS)) headers.set(name, value);
  return new Response(response.body, { status: response.status, headers });
}

worker.addEventListener("install", (event) => event.waitUntil(install()));
worker.addEventListener("activate", (event) => event.waitUntil(activate()));
worker.addEventListener("message", ({ data }) => data === "activate" && worker.skipWaiting());
worker.addEventListener("fetch", (event) => {
  const url = event.request.url.split(/[?#]/)[0].replace(/\/index\.html$/, "/");
  const isOwn = isCode(url) || BUILD.page.some((path) => url === root + path);
  if (event.request.method === "GET" && isOwn) event.respondWith(answer(url));
});
