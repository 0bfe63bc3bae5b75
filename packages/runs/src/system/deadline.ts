import { systemRuntime } from "@sprag/core";

export type Ending<T> =
  | { readonly ended: "returned"; readonly value: T }
  | { readonly ended: "threw"; readonly error: unknown }
  | { readonly ended: "timed_out" | "aborted" };

/** Waits for `work` no longer than `limitMs`. The signal that it is given aborts as soon as nobody waits for it. */
export async function within<T>(
  limitMs: number,
  outer: AbortSignal | undefined,
  work: (signal: AbortSignal) => T,
): Promise<Ending<Awaited<T>>> {
  if (outer?.aborted) return { ended: "aborted" };
  const over = new AbortController();
  const abort = () => over.abort();
  outer?.addEventListener("abort", abort);
  const started = systemRuntime.elapsed();
  const finish = async (): Promise<Ending<Awaited<T>>> => {
    try {
      return { ended: "returned", value: await work(over.signal) };
    } catch (error) {
      return { ended: "threw", error };
    }
  };
  try {
    const ending = await Promise.race([systemRuntime.sleep(limitMs, over.signal), finish()]);
    if (outer?.aborted) return { ended: "aborted" };
    // Work that blocks the thread keeps the timer from firing, and is late all the same.
    return ending && systemRuntime.elapsed() - started <= limitMs ? ending : { ended: "timed_out" };
  } finally {
    outer?.removeEventListener("abort", abort);
    abort();
  }
}
