// All that the page shows comes from reads that it follows. After an action, the page reads again.

import { createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import type { Summary } from "../../../src/queries/inspector.js";
import { type ApiError, deadline, get, SLOW_MS, SUMMARY } from "./client.js";

export interface Live<Data> {
  readonly data?: Data;
  readonly next?: string;
  readonly error?: ApiError;
  /** A read is under way, and is taking long. */
  readonly slow?: boolean;
}

/** What makes a path be read again: a change in the ledger, the passing of time, or only a failure. */
type Pace = "live" | "often" | "seldom" | "once";

/** One path, with at most one read of it under way. So an old reply can never land on top of a newer one. */
class Follower<Data> {
  failed = false;
  #reading: AbortController | undefined;
  #outdated = false;

  constructor(
    private readonly path: string,
    readonly pace: Pace,
    private readonly show: (live: Live<Data>) => void,
  ) {}

  /** Reads now, and drops a read that began earlier. */
  async read(): Promise<void> {
    this.stop();
    const mine = deadline();
    this.#reading = mine;
    setTimeout(() => this.#reading === mine && this.show({ slow: true }), SLOW_MS);
    const live: Live<Data> = await get<Data>(this.path, mine.signal).catch((error: ApiError) => ({ error }));
    if (this.#reading !== mine) return;
    this.#reading = undefined;
    this.failed = live.error?.isPassing === true;
    this.show(live);
    if (this.#outdated || Object(live.data).complete === false) void this.read();
  }

  /** Reads once the read that is under way has ended, so that a busy ledger cannot starve a slow one. */
  nudge(): void {
    if (this.#reading) this.#outdated = true;
    else void this.read();
  }

  stop(): void {
    this.#reading?.abort();
    this.#reading = undefined;
    this.#outdated = false;
  }
}

const followers = new Set<Pick<Follower<unknown>, "pace" | "failed" | "read" | "nudge">>();

export async function readAll(): Promise<void> {
  await Promise.all([...followers].map((follower) => follower.pace !== "once" && follower.read()));
}

function merged<Data>(last: Live<Data>, live: Live<Data>): Live<Data> {
  if (live.slow) return { ...last, slow: true };
  return live.error?.isPassing ? { ...last, ...live, slow: false } : live;
}

/** What a path gives, kept up to date. After a passing failure it keeps the last data beside the error, and tries again. */
export function useLive<Data>(path: string, pace: Pace = "live"): Live<Data> {
  const [state, setState] = useState<Live<Data> & { path?: string }>({});
  useEffect(() => {
    const follower = new Follower<Data>(path, pace, (live) =>
      setState((last) => ({ ...merged(last.path === path ? last : {}, live), path })),
    );
    followers.add(follower);
    void follower.read();
    return () => {
      followers.delete(follower);
      follower.stop();
    };
  }, [path, pace]);
  return state.path === path ? state : {};
}

export interface Standing extends Summary {
  readonly owner: string;
  readonly scope: string;
  readonly scopes: readonly string[];
  /** Why the page may be out of date. */
  readonly trouble?: ApiError;
}

const POLL_MS = 1000;
const POLLS_PER_SELDOM = 5;
/** Grants and limits also change with time alone. */
const DRIFT_MS = 30_000;

/** Polls the one cheap read, and has the others read again when it says that something has moved. */
export function usePulse(scope: string | null): Live<Standing> {
  const live = useLive<Standing>(
    scope === null ? SUMMARY : `${SUMMARY}?${new URLSearchParams({ scope })}`,
    "often",
  );
  useEffect(() => {
    let polls = 0;
    const timer = setInterval(() => {
      const isSeldom = ++polls % POLLS_PER_SELDOM === 0;
      for (const follower of followers)
        if (follower.failed || follower.pace === "often" || (isSeldom && follower.pace === "seldom"))
          follower.nudge();
    }, POLL_MS);
    return () => clearInterval(timer);
  }, []);

  const { seq, pending, mine, attention, now = 0 } = live.data ?? {};
  const version = live.data && [seq, pending, mine, attention, Math.floor(now / DRIFT_MS)].join();
  const last = useRef(version);
  useEffect(() => {
    if (last.current) for (const follower of followers) if (follower.pace === "live") follower.nudge();
    last.current = version;
  }, [version]);
  return live;
}

export const StandingContext = createContext<Standing>(undefined as never);
export const useStanding = (): Standing => useContext(StandingContext);
