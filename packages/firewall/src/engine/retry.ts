import { pacer, type Runtime, SpragError } from "@sprag/core";

const RETRY_MS = 1000;

export function isStoreFailure(error: unknown): error is SpragError {
  return error instanceof SpragError && error.code === "store_unavailable";
}

/** Tries a transaction again for a moment while the store fails. It must be safe to repeat after a lost reply. */
export async function persistently<T>(runtime: Runtime, transact: () => Promise<T>): Promise<T> {
  let pause: (() => Promise<boolean>) | undefined;
  for (;;) {
    try {
      return await transact();
    } catch (error) {
      // Counted from the first failure, since a pause of the event loop can both cause it and outlast the time.
      pause ??= pacer(runtime, { totalMs: RETRY_MS, maxPauseMs: 250 });
      if (!isStoreFailure(error) || !(await pause())) throw error;
    }
  }
}
