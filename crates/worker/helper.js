// One more thread for the engine's pool: the same module, on the same memory.

/** @param {MessageEvent<{script: string, module: WebAssembly.Module, memory: WebAssembly.Memory}>} event */
onmessage = async ({ data: { script, module, memory } }) => {
  /** @type {import("./worker.js").Glue | undefined} */
  let started;
  try {
    const glue = await import(script);
    await glue.default({ module_or_path: module, memory });
    started = glue;
    started?.lendThread();
  } catch (error) {
    reportError(error);
    // It does not return if the thread was in mid-job.
    started?.reportDeadThread();
  }
};
