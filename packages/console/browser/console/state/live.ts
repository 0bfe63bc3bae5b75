// All that the page shows comes from reads that it follows. An action's reply is never shown: the page reads again.

import { createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import type { Summary } from "../../../src/queries/inspector.js";
import { deadline, get } from "./client.js";

export interface Live<Data> {
  readonly data?: Data;
  readonly next?: string;
  readonly error?: Error;
}

/** One path, with at most one read of it under way. So an old reply can never land on top of a newer one. */
class Follower<Data> {
  failed = false;
  #reading: AbortController | undefined;
  #outdated = false;

  constructor(
    readonly path: string,
    private readonly show: (live: Live<Data>) => void,
  ) {}

  /** Reads now, and drops a read that began earlier. */
  async read(): Promise<void> {
    this.stop();
    const mine = deadline();
    this.#reading = mine;
    const live: Live<Data> = await get<Data>(this.path, mine.signal).catch((error: Error) => ({ error }));
    if (this.#reading !== mine) return;
    this.#reading = undefined;
    this.failed = live.error !== undefined;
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

const followers = new Set<Pick<Follower<unknown>, "path" | "failed" | "read" | "nudge">>();

export async function readAll(): Promise<void> {
  await Promise.all([...followers].map((follower) => follower.read()));
}

/** What a path gives, kept up to date unless it is read `once`. After a failure it keeps the last data beside the error. */
export function useLive<Data>(path: string, once?: "once"): Live<Data> {
  const [state, setState] = useState<Live<Data> & { path?: string }>({});
  useEffect(() => {
    const follower = new Follower<Data>(path, (live) =>
      setState((last) => ({ ...(live.error && last.path === path && last), ...live, path })),
    );
    if (!once) followers.add(follower);
    void follower.read();
    return () => {
      followers.delete(follower);
      follower.stop();
    };
  }, [path, once]);
  return state.path === path ? state : {};
}

export interface Standing extends Summary {
  readonly owner: string;
  readonly scope: string;
}

const SUMMARY = "summary";
const POLL_MS = 1000;
/** Grants and limits also change with time alone. */
const DRIFT_MS = 30_000;

/** Polls the one cheap read, and has the others read again when it says that something has moved. */
export function usePulse(): Live<Standing> {
  const live = useLive<Standing>(SUMMARY);
  useEffect(() => {
    const timer = setInterval(() => {
      for (const follower of followers) if (follower.path === SUMMARY || follower.failed) follower.nudge();
    }, POLL_MS);
    return () => clearInterval(timer);
  }, []);

  const { seq, attention, now = 0 } = live.data ?? {};
  const version = live.data && `${seq} ${attention} ${Math.floor(now / DRIFT_MS)}`;
  const last = useRef(version);
  useEffect(() => {
    if (last.current) for (const follower of followers) if (follower.path !== SUMMARY) follower.nudge();
    last.current = version;
  }, [version]);
  return live;
}

export const StandingContext = createContext<Standing>(undefined as never);
export const useStanding = (): Standing => useContext(StandingContext);
