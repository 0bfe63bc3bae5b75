import { capture, isErrorResult, type Json, type Runtime } from "@sprag/core";
import {
  type CompiledPolicy,
  indexSource,
  labelOf,
  MAX_SOURCE_BYTES,
  type SourceName,
  USER,
} from "@sprag/kernel";
import { type Store, sources, type Transaction, WHOLE_LEDGER } from "@sprag/ledger";
import { SourceHashes } from "./source-hashes.js";
import { type SourceReader, sourceReader } from "./source-search.js";

/** Something that a mission was told. With no `content`, its source only counts as seen. */
export interface Told extends SourceName {
  readonly scope: string;
  readonly mission: string;
  readonly content?: unknown;
  /** What the source was asked. It earns no credit for any of that. */
  readonly args?: unknown;
}

/** The writes that record a source. Each is for a transaction of its own, in order. */
export interface Recording {
  readonly writes: readonly ((tx: Transaction) => Promise<void>)[];
  /** Says that the content was too large. */
  readonly warning?: string;
}

/** A tool's results are never taken for the user's words, whatever the tool is called. */
export function sourceOfTool({ tool, server }: { tool: string; server?: string }): SourceName {
  return { name: tool === USER ? `${USER} (a tool)` : tool, server };
}

/** Whether a policy has any use for sources. */
export const usesSources = ({ origins, reads }: CompiledPolicy): boolean => origins.length > 0 || reads.seen;

/** A firewall's record of its missions' sources. One whose policy has no use for them has none. */
export class Sources {
  /** A backtest puts another ledger's reader here. */
  reader: SourceReader;
  /** By scope and mission: the sources that could not be recorded. They count as seen in this process. */
  readonly #unrecorded = new Map<string, Map<string, SourceName>>();

  private constructor(
    private readonly key: string,
    private readonly keepsContent: boolean,
  ) {
    this.reader = sourceReader(key);
  }

  /** The ledger makes its key on first use. */
  static async open(store: Store, runtime: Runtime, keepsContent: boolean): Promise<Sources> {
    const key =
      (await store.read(WHOLE_LEDGER, sources.key)) ??
      (await store.write(WHOLE_LEDGER, (tx) => sources.ensureKey(tx, runtime.id(runtime.id("key")))));
    return new Sources(key, keepsContent);
  }

  /** Hashes what a mission was told. This takes time, so it is done outside any transaction. */
  recording(told: Told): Recording {
    const hashes = new SourceHashes(this.key, told.scope, told.mission);
    const row = hashes.rowOf(told);
    const { content } = told;
    // An error may quote anything.
    const vouches =
      this.keepsContent && content !== undefined && !(content instanceof Error || isErrorResult(content));
    let contents: sources.Content[] = [{}];
    if (vouches) {
      const [json, args] = [wholeJson(content), wholeJson(told.args ?? null)];
      const index = json === undefined || args === undefined ? undefined : indexSource(json, args);
      contents = index ? hashes.writesOf(index) : [{ isTooLarge: true }];
    }
    return {
      writes: contents.map((each) => (tx) => sources.add(tx, row, each)),
      warning: contents[0]?.isTooLarge
        ? `What ${labelOf(told)} gave is over 4 MiB, so it counts as seen and vouches for nothing.`
        : undefined,
    };
  }

  noteUnrecorded({ scope, mission, name, server }: Told): void {
    const key = JSON.stringify([scope, mission]);
    const missed = this.#unrecorded.get(key) ?? new Map();
    this.#unrecorded.set(key, missed.set(labelOf({ name, server }), { name, server }));
  }

  /** The names of a mission's sources. A server's tool is there under its own name, and as `server/tool`. */
  async seen(tx: Transaction, mission: string): Promise<readonly string[]> {
    const missed = this.#unrecorded.get(JSON.stringify([tx.scope, mission]))?.values() ?? [];
    const all = [...(await this.reader.seen(tx, mission)), ...missed];
    return Object.freeze([...new Set(all.flatMap((source) => [source.name, labelOf(source)]))]);
  }
}

/** A value as JSON, unless it is so large that some of it would be lost. */
function wholeJson(value: unknown): Json | undefined {
  if (value instanceof Uint8Array)
    return value.length > MAX_SOURCE_BYTES ? undefined : new TextDecoder().decode(value);
  // Quotes and brackets do not count towards a source's size, so there is room for them.
  const { json, gaps } = capture(value, 2 * MAX_SOURCE_BYTES);
  return gaps.some(({ note }) => note === "[too large]") ? undefined : json;
}
