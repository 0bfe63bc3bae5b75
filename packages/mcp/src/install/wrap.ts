import { existsSync } from "node:fs";
import { A_NAME } from "@sprag/core";
import { URL_KEYS, unwrapUrl, wrapUrl } from "./by-url.js";
import { type CommandLine, commandLineOf, proxyOption, URL_FLAGS } from "./command-line.js";
import { addBeside, type Edit, quoted, replace, replaceLeading, wasAdded, written } from "./edits.js";
import type { ServerEntry } from "./servers.js";
import type { Tree, Value } from "./tree.js";

/** How a client is to start the proxy. Every path is absolute. */
export interface ProxySetup {
  /** The program and its arguments, up to the word `proxy`. */
  readonly launcher: readonly [string, ...string[]];
  readonly policy: string;
  /** A SQLite ledger or, after `--store-file`, the file that holds a database's URL. It is never the URL itself. */
  readonly store: string;
  readonly storeFlag: "--store" | "--store-file";
  /** A database needs one. */
  readonly signingKey?: string;
  readonly ask?: "host";
}

/** What happens to one server. */
export type Change =
  | { readonly did: "skipped"; readonly why: string }
  | { readonly did: "kept"; readonly governed: boolean; readonly byHand?: true }
  | {
      readonly did: "wrapped" | "updated" | "unwrapped";
      /** The start of its command line. Its own arguments or its URL follow, and are left out: they may hold keys. */
      readonly before: readonly string[];
      readonly after: readonly string[];
      readonly edits: readonly Edit[];
    };

const skipped = (why: string): Change => ({ did: "skipped", why });

/**
 * Puts the proxy in front of a server, or brings its paths up to date. Only the words that change are edited.
 * `twin` is another server that goes by the same name.
 */
export function wrap(tree: Tree, entry: ServerEntry, setup: ProxySetup, twin?: ServerEntry): Change {
  const { server, fields } = entry;
  if (!A_NAME[1](server) || ["--", ...URL_FLAGS].includes(server))
    return skipped(`its name must be ${A_NAME[0]}. Rename it`);
  if (URL_KEYS.some((key) => fields.has(key))) {
    const made = wrapUrl(tree, entry, proxyWords(setup, ["--server", server]));
    return typeof made === "string"
      ? skipped(made)
      : { did: "wrapped", before: ["url"], after: made.words, edits: made.edits };
  }
  const line = commandLineOf(entry);
  if (typeof line === "string") return skipped(line);
  const { words, list, proxy } = line;
  const [program = ""] = words;
  const name = proxyOption(line, "--server");
  if (proxy && !proxy.isInstalled) {
    return twin
      ? skipped(
          `its proxy cannot tell it from "${twin.name}", so they share approvals. Give each its own --server`,
        )
      : { did: "kept", governed: true, byHand: true };
  }
  if (!list && /\s/.test(program) && !existsSync(program))
    return skipped('its "command" is a whole command line. Move the arguments to "args"');

  const old = words.slice(0, proxy?.own ?? 0);
  // Options that someone has added to the proxy since are kept.
  const options = proxy ? old.slice(proxy.at + 5) : ["--"];
  const head = proxyWords(
    setup,
    name === undefined || twin ? withOption(options, "--server", server) : options,
  );
  if (JSON.stringify(head) === JSON.stringify(old)) return { did: "kept", governed: true };
  const own = proxy?.isRemote ? [] : words.slice(old.length, old.length + 1);
  const edits = replaceHead(tree, entry, line, head);
  return { did: proxy ? "updated" : "wrapped", before: [...old, ...own], after: [...head, ...own], edits };
}

/** Says whether a server that is left alone is behind a proxy. */
export function keep(entry: ServerEntry): Change {
  const line = commandLineOf(entry);
  return { did: "kept", governed: typeof line !== "string" && line.proxy !== undefined };
}

/** Takes away a proxy that `wrap` put there. */
export function unwrap(tree: Tree, entry: ServerEntry): Change {
  const line = commandLineOf(entry);
  if (typeof line === "string" || !line.proxy) return { did: "kept", governed: false };
  const { own, isRemote, isInstalled } = line.proxy;
  if (!isInstalled) return { did: "kept", governed: true, byHand: true };
  const before = line.words.slice(0, isRemote ? own : own + 1);
  const edits = isRemote
    ? unwrapUrl(tree, entry, line, line.values[own] as Value)
    : replaceHead(tree, entry, line, []);
  if (typeof edits === "string") return skipped(edits);
  return { did: "unwrapped", before, after: isRemote ? ["url"] : before.slice(-1), edits };
}

function proxyWords(
  { launcher, policy, store, storeFlag, signingKey, ask }: ProxySetup,
  given: readonly string[],
): string[] {
  const options = withOption(withOption(given, "--signing-key", signingKey), "--ask", ask);
  return [...launcher, "proxy", "--policy", policy, storeFlag, store, ...options];
}

/** Sets an option where it already stands, or else at the front. With no value, it changes nothing. */
function withOption(options: readonly string[], flag: string, value: string | undefined): readonly string[] {
  if (value === undefined) return options;
  const at = options.findIndex((word) => word === flag || word.startsWith(`${flag}=`));
  if (at < 0) return [flag, value, ...options];
  return options.toSpliced(at, options[at] === flag ? 2 : 1, flag, value);
}

/** Puts `head` in place of whatever comes before the server's own program or URL. */
function replaceHead(
  tree: Tree,
  { client }: ServerEntry,
  line: CommandLine,
  head: readonly string[],
): Edit[] {
  const { program, list, values, proxy } = line;
  const count = proxy?.own ?? 0;
  if (!program) return [replaceLeading(tree, list as Value, count, head.map(quoted))];
  const [first, ...args] = [...head.map(quoted), written(tree, values[count] as Value)];
  const edit = replace(program, first as string);
  if (!list) return [edit, addBeside(program, "args", `[${args.join(", ")}]`)];
  // Zed needs `args` even when it is empty.
  const isSpare = args.length === 0 && values.length === count + 1 && client !== "zed";
  if (isSpare && wasAdded(tree, program, "args", list))
    return [edit, replace({ start: program.end, end: list.end }, "")];
  return [edit, replaceLeading(tree, list, count, args)];
}
