// Talks to workers without the page's views, for the benchmark and the golden checks.

/** @typedef {{events?: {events: [number, string | object][], memory_bytes: number}, started?: object, loaded?: object, attached?: object, crashed?: string, placed?: object, traffic?: object}} Report */

/** @type {Worker[]} */
const workers = [];
/** @type {Map<Worker, {placed?: object, traffic?: object}>} The latest of each. */
const devices = new Map();
let nextId = 0;

/**
 * Resolves with the first value that `handle` returns for a report.
 * @template T
 * @param {Worker} worker
 * @param {(report: Report) => T | undefined} handle
 * @returns {Promise<T>}
 */
function until(worker, handle) {
  return new Promise((resolve, reject) => {
    worker.onerror = () => reject(new Error("the worker did not start"));
    worker.onmessage = ({ data }) => {
      /** @type {Report} */
      const report = JSON.parse(data);
      if (report.crashed) reject(new Error(report.crashed));
      if (report.placed || report.traffic) devices.set(worker, { ...devices.get(worker), ...report });
      const result = handle(report);
      if (result !== undefined) resolve(result);
    };
  });
}

/** @param {string[]} urls */
async function join(urls) {
  return new Blob(await Promise.all(urls.map(async (url) => (await fetch(url)).blob())));
}

const driver = {
  /**
   * @param {string} script
   * @param {object} command
   * @param {string[][]} models The addresses of each model's parts.
   */
  async open(script, command, models) {
    const worker = new Worker(script, { type: "module" });
    const build = await until(worker, (report) => report.started);
    worker.postMessage([JSON.stringify(command), ...(await Promise.all(models.map(join)))]);
    return [workers.push(worker) - 1, build, await until(worker, (report) => report.loaded)];
  },

  /**
   * @param {number} index
   * @param {string} name
   * @param {string} url
   */
  async attach(index, name, url) {
    workers[index].postMessage([JSON.stringify({ attach: { name } }), await join([url])]);
    return JSON.stringify(await until(workers[index], (report) => report.attached));
  },

  /**
   * Submits all requests at once, and logs each event with its request's index and its time.
   * @param {number} index
   * @param {object[]} requests
   * @param {number | null} cancelAfter Milliseconds.
   * @param {string} command
   */
  run(index, requests, cancelAfter, command = "submit") {
    const worker = workers[index];
    const firstId = nextId;
    const ids = requests.map(() => nextId++);
    const start = performance.now();
    ids.forEach((id) => worker.postMessage([JSON.stringify({ [command]: { id, request: requests[id - firstId], priority: "interactive" } })]));
    if (cancelAfter !== null) setTimeout(() => ids.forEach((id) => worker.postMessage([JSON.stringify({ cancel: { id } })])), cancelAfter);

    /** @type {[number, number, string | object][]} */
    const log = [];
    let open = ids.length;
    return until(worker, ({ events }) => {
      for (const [id, event] of events?.events ?? []) {
        log.push([id - firstId, performance.now() - start, event]);
        if (typeof event === "string" || !("text" in event || "reading" in event)) open--;
      }
      return open === 0 ? JSON.stringify({ log, memory_bytes: events?.memory_bytes }) : undefined;
    });
  },

  /** @param {number} index */
  device(index) {
    const { placed, traffic } = devices.get(workers[index]) ?? {};
    return JSON.stringify([placed, traffic]);
  },

  /** @param {number} index */
  close(index) {
    workers[index].terminate();
  },
};

// In Firefox, a script's own global object does not outlast it.
Object.assign(window, { driver });
