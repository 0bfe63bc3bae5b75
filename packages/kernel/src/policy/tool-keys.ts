import { matchesType } from "@sprag/core";

/** One way to read a key. A key with no `server` is for the tool of that name on any server, or on none. */
export interface ToolPattern {
  readonly server?: string;
  readonly tool: string;
}

const isGlob = (pattern: string) => pattern.includes("*");
const lettersIn = (pattern = "") => pattern.replaceAll("*", "").length;

/** The ways to read a key. The names of servers and of tools may both hold a slash, so there can be several. */
export function toolPatternsOf(key: string): ToolPattern[] {
  const split = [...key.matchAll(/\//g)].map(({ index }) => ({
    server: key.slice(0, index),
    tool: key.slice(index + 1),
  }));
  // Otherwise `trusted/*` would match a tool that another server has named `trusted/wipe`.
  return split.length > 0 && isGlob(key) ? split : [...split, { tool: key }];
}

/** An exact tool counts most, then an exact server, then the letters that a glob spells out. Keys are under 1,000 long. */
function exactnessOf({ server, tool }: ToolPattern): number {
  const exactServer = server !== undefined && !isGlob(server);
  return (isGlob(tool) ? 0 : 2e6) + (exactServer ? 1e6 : 0) + lettersIn(tool) * 1000 + lettersIn(server);
}

interface Entry<Value> extends ToolPattern {
  readonly key: string;
  readonly value: Value;
  readonly exactness: number;
}

/** Values under keys that are `tool`, `server/tool` or a glob of either. The most exact key wins, and then the first. */
export class ToolTable<Value> {
  readonly #byKey: ReadonlyMap<string, Value>;
  readonly #byTool = new Map<string, Entry<Value>[]>();
  readonly #globs: Entry<Value>[] = [];

  /** A key that is given again replaces the earlier one. */
  constructor(entries: Iterable<readonly [key: string, value: Value]>) {
    this.#byKey = new Map(entries);
    const ranked = [...this.#byKey]
      .flatMap(([key, value]) =>
        toolPatternsOf(key).map((one) => ({ ...one, key, value, exactness: exactnessOf(one) })),
      )
      .sort((left, right) => right.exactness - left.exactness);
    for (const entry of ranked) {
      if (isGlob(entry.tool)) this.#globs.push(entry);
      else if (this.#byTool.has(entry.tool)) this.#byTool.get(entry.tool)?.push(entry);
      else this.#byTool.set(entry.tool, [entry]);
    }
  }

  find(tool: string, server?: string): Entry<Value> | undefined {
    const onServer = (entry: ToolPattern) =>
      entry.server === undefined || (server !== undefined && matchesType(entry.server, server));
    return (
      this.#byTool.get(tool)?.find(onServer) ??
      this.#globs.find((entry) => matchesType(entry.tool, tool) && onServer(entry))
    );
  }

  get(tool: string, server?: string): Value | undefined {
    return this.find(tool, server)?.value;
  }

  entries(): Iterable<[key: string, value: Value]> {
    return this.#byKey.entries();
  }

  keys(): Iterable<string> {
    return this.#byKey.keys();
  }

  values(): Iterable<Value> {
    return this.#byKey.values();
  }
}

/** A policy's `pass`. A key that starts with `!` is an exception, which only a more exact key with no glob overrides. */
export class PassList {
  readonly #exact: ToolTable<true>;
  readonly #globs: ToolTable<true>;
  readonly #exceptions: ToolTable<true>;

  constructor(keys: readonly string[] = []) {
    const tableOf = (some: readonly string[]) => new ToolTable(some.map((key) => [key, true] as const));
    const passed = keys.filter((key) => !key.startsWith("!"));
    this.#exact = tableOf(passed.filter((key) => !isGlob(key)));
    this.#globs = tableOf(passed.filter(isGlob));
    this.#exceptions = tableOf(keys.filter((key) => key.startsWith("!")).map((key) => key.slice(1)));
  }

  has(tool: string, server?: string): boolean {
    // A host may hand over anything as a name. The call is then refused as invalid.
    if (typeof tool !== "string" || (server !== undefined && typeof server !== "string")) return false;
    const exact = this.#exact.find(tool, server);
    const exception = this.#exceptions.find(tool, server);
    if (exception) return exact !== undefined && exact.exactness > exception.exactness;
    return exact !== undefined || this.#globs.find(tool, server) !== undefined;
  }
}
