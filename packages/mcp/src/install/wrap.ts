import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { A_NAME } from "@sprag/core";
import type { Edit, Node } from "jsonc-parser";
import type { ServerEntry } from "./servers.js";

/** How a client is to start the proxy. Every path is absolute. */
export interface ProxySetup {
  /** The program and its arguments, up to the word `proxy`. */
  readonly launcher: readonly [string, ...string[]];
  readonly policy: string;
  readonly store: string;
  readonly signingKey?: string;
}

/** What happens to one server. */
export type Change =
  | { readonly did: "skipped"; readonly why: string }
  | { readonly did: "kept"; readonly governed: boolean }
  | {
      readonly did: "wrapped" | "updated" | "unwrapped";
      /** The start of its command line. Its own arguments follow, and are left out: they may hold keys. */
      readonly before: readonly string[];
      readonly after: readonly string[];
      readonly edits: readonly Edit[];
    };

/** The `sprag` command by name, as in `npx sprag@1`, or the file that it starts from, built or as source. */
const SPRAG = /(^|[\\/])(sprag(@[^\\/]*|\.cmd)?|cli\.js|bin\.ts)$/;

/** Puts the proxy in front of a server. With no `setup`, takes it away. Only the words that change are edited. */
export function changeServer(text: string, { fields, server }: ServerEntry, setup?: ProxySetup): Change {
  const skip = (why: string): Change => (setup ? { did: "skipped", why } : { did: "kept", governed: false });
  const [command, args] = [fields.get("command"), fields.get("args")];
  if (["url", "serverUrl", "httpUrl"].some((key) => fields.has(key)))
    return skip("it is reached by URL, so there is no command to wrap. Run sprag proxy over HTTP for it");
  if (command?.type !== "string" || command.value === "") return skip('it has no "command" string');
  const items = args?.children ?? [];
  if (args && (args.type !== "array" || items.some(({ type }) => type !== "string")))
    return skip('its "args" is not a list of strings');

  const words: string[] = [command, ...items].map(({ value }) => value);
  const proxy = words.indexOf("proxy");
  const own = words.indexOf("--", proxy) + 1;
  const [previous = "", , policyFlag, , storeFlag] = proxy > 0 ? words.slice(proxy - 1) : [];
  const proxied = SPRAG.test(previous) && words.slice(proxy).some((word) => word.startsWith("--policy"));
  const asInstalled =
    proxy > 1 && isAbsolute(previous) && policyFlag === "--policy" && storeFlag === "--store";
  const wrapped = proxied && asInstalled && own > proxy + 5 && own < words.length;
  // Someone set this proxy up by hand, and it stays theirs.
  if (proxied && !wrapped) return { did: "kept", governed: true };
  if (!wrapped && !setup) return { did: "kept", governed: false };
  if (!wrapped && !args && /\s/.test(command.value) && !existsSync(command.value))
    return skip('its "command" is a whole command line. Move the arguments to "args"');

  const before = words.slice(0, wrapped ? own + 1 : 1);
  // Options that someone has added to the proxy since are kept.
  const rest = wrapped ? before.slice(proxy + 5) : ["--", ...before];
  if (setup && !rest.slice(0, -1).some((word) => /^--server(=|$)/.test(word))) {
    if (!A_NAME[1](server) || server === "--") return skip(`its name must be ${A_NAME[0]}. Rename it`);
    rest.unshift("--server", server);
  }
  if (setup?.signingKey) {
    const old = rest.indexOf("--signing-key");
    rest.splice(Math.max(old, 0), old < 0 ? 0 : 2, "--signing-key", setup.signingKey);
  }
  const after = setup
    ? [...setup.launcher, "proxy", "--policy", setup.policy, "--store", setup.store, ...rest]
    : before.slice(-1);
  if (JSON.stringify(after) === JSON.stringify(before)) return { did: "kept", governed: true };

  const edits = [
    { offset: command.offset, length: command.length, content: JSON.stringify(after[0]) },
    leadingArgs(text, command, args, before.length - 1, after.slice(1)),
  ];
  return { did: !setup ? "unwrapped" : wrapped ? "updated" : "wrapped", before, after, edits };
}

const ADDED_ARGS = ', "args": ';
const endOf = (node: Node) => node.offset + node.length;

/** Replaces the first `count` arguments with `words`, so that doing the reverse gives the same text back. */
function leadingArgs(
  text: string,
  command: Node,
  args: Node | undefined,
  count: number,
  words: string[],
): Edit {
  const span = (offset: number, end: number, content: string) => ({ offset, length: end - offset, content });
  const list = words.map((word) => JSON.stringify(word)).join(", ");
  if (!args) return span(endOf(command), endOf(command), `${ADDED_ARGS}[${list}]`);

  const items = args.children ?? [];
  const [first, last, next] = [items[0], items[count - 1], items[count]];
  if (!first) return span(args.offset + 1, args.offset + 1, list);
  if (!last) {
    const head = text.slice(args.offset + 1, first.offset);
    return span(first.offset, first.offset, `${list},${head.slice(head.trimEnd().length) || " "}`);
  }
  if (list) return span(first.offset, endOf(last), list);
  if (!next && text.slice(endOf(command), args.offset) === ADDED_ARGS)
    return span(endOf(command), endOf(args), "");
  // The comma goes with the proxy's words. A comment beside it stays.
  const gap = text.slice(endOf(last), next?.offset ?? endOf(args) - 1);
  const kept = gap.replace(/(\/\/.*|\/\*[\s\S]*?\*\/)|,/g, "$1");
  return span(first.offset, endOf(last) + gap.length, next ? kept.trimStart() : kept);
}
