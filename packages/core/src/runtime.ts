/** Time, timers, ids and randomness. Everything goes through here, so that a simulation can replace them. */
export interface Runtime {
  /** The wall clock, in milliseconds. */
  now(): number;
  /** Milliseconds that only ever rise, for measuring waits. */
  elapsed(): number;
  /** Resolves after `ms`, or as soon as `signal` aborts. With 0, it only lets timers and I/O run. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
  /** Calls `task` once after `ms`, without keeping the process alive. Returns a function that cancels it. */
  later(ms: number, task: () => void): () => void;
  id(prefix: string): string;
  /** A number from 0 up to 1, for jitter. */
  random(): number;
}

/** A longer delay overflows Node's timers, and fires at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** Kept from the start. A test's fake timers would otherwise stop every commit, since each first lets I/O run. */
const immediately = globalThis.setImmediate;

export const systemRuntime: Runtime = {
  now: () => Date.now(),
  elapsed: () => performance.now(),
  sleep: (ms, signal) =>
    new Promise((resolve) => {
      if (ms <= 0 || signal?.aborted) return void immediately(resolve);
      const wake = () => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", wake);
        resolve();
      };
      const timer = setTimeout(wake, Math.min(ms, MAX_TIMER_MS));
      signal?.addEventListener("abort", wake);
    }),
  later(ms, task) {
    const timer = setTimeout(task, Math.min(ms, MAX_TIMER_MS)).unref();
    return () => clearTimeout(timer);
  },
  // The time comes first, so that an index of ids grows at its end. 72 random bits follow.
  id(prefix) {
    const uuid = crypto.randomUUID();
    return `${prefix}_${Date.now().toString(36)}${uuid.slice(0, 6)}${uuid.slice(24)}`;
  },
  random: () => Math.random(),
};

/**
 * Paces a bounded wait. Each call of the returned function sleeps a little longer, up to `maxPauseMs`, and
 * resolves to false instead once `totalMs` has passed or `signal` has aborted.
 */
export function pacer(
  runtime: Runtime,
  { totalMs, maxPauseMs, signal }: { totalMs: number; maxPauseMs: number; signal?: AbortSignal },
): () => Promise<boolean> {
  const deadline = runtime.elapsed() + totalMs;
  let pauseMs = 1;
  return async () => {
    const leftMs = deadline - runtime.elapsed();
    if (leftMs <= 0 || signal?.aborted) return false;
    pauseMs = Math.min(pauseMs * 2, maxPauseMs);
    await runtime.sleep(Math.min(leftMs, pauseMs * (0.5 + runtime.random() / 2)), signal);
    return !signal?.aborted;
  };
}

/** How long something may take. Once `signal` has aborted, it has `graceMs` more at most. */
export interface TimeLimit {
  readonly ms: number;
  readonly signal?: AbortSignal;
  readonly graceMs?: number;
}

/** Waits for a host's function for a limited time, and then settles as `late` does. Nothing stops the work itself. */
export async function withinTime<T>(
  runtime: Runtime,
  work: T | PromiseLike<T>,
  { ms, signal, graceMs = 0 }: TimeLimit,
  late: (aborted: boolean) => T,
): Promise<T> {
  if (typeof Object(work).then !== "function") return work;
  const over = new AbortController();
  const expiry = async () => {
    await runtime.sleep(ms, signal ? AbortSignal.any([signal, over.signal]) : over.signal);
    if (signal?.aborted && !over.signal.aborted) await runtime.sleep(Math.min(ms, graceMs), over.signal);
    return over.signal.aborted ? work : late(signal?.aborted === true);
  };
  try {
    return await Promise.race([work, expiry()]);
  } finally {
    // With no reason given, each abort would make an error with a stack trace.
    over.abort(null);
  }
}
