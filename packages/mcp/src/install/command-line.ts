import { isAbsolute } from "node:path";
import type { ServerEntry } from "./servers.js";
import { type Field, stringOf, type Value } from "./tree.js";

/** The command line of a server's entry. */
export interface CommandLine {
  /** Absent where the program is the first item of `list`, as in OpenCode. */
  readonly program?: Field;
  readonly list?: Field;
  readonly values: readonly Value[];
  readonly words: readonly string[];
  readonly proxy?: ProxyWords;
}

/** Where the proxy's words are, in a line that starts it. */
interface ProxyWords {
  /** The index of the word `proxy`. */
  readonly at: number;
  /** The index of the server's own program, its URL or the URL's variable. The word before it says which. */
  readonly own: number;
  readonly isRemote: boolean;
  /** It is as `install` writes it. Any other was set up by hand, and stays its author's. */
  readonly isInstalled: boolean;
}

/** The `sprag` command by name, as in `npx sprag@1`, or by the path of its package. */
const SPRAG = /(^|[\\/])sprag(@[^\\/]*|\.cmd|\.mjs|[\\/]dist[\\/]cli\.js)?$/;
/** Its file in a checkout. Other programs have files of these names, so they count only in a line that `install` wrote. */
const CHECKOUT = /[\\/](cli\.js|bin\.ts)$/;

export const URL_FLAGS = ["--url", "--url-env"];

/** An entry's command line, or why it has none. */
export function commandLineOf({ fields, client }: ServerEntry): CommandLine | string {
  const command = fields.get("command");
  if (!command && client === "zed")
    return "an extension starts it. Replace it with an entry that has its command";
  const [program, list] = client === "opencode" ? [undefined, command] : [command, fields.get("args")];
  const values = [...(program ? [program] : []), ...(list?.items ?? [])];
  if (client === "opencode" ? !stringOf(values[0]) : !stringOf(program))
    return `it has no "command" ${client === "opencode" ? "list" : "string"}`;
  const words = values.flatMap((value) => stringOf(value) ?? []);
  if (words.length < values.length || (list && !list.items))
    return `its "${program ? "args" : "command"}" is not a list of strings`;
  return { program, list, values, words, proxy: proxyIn(words) };
}

function proxyIn(words: readonly string[]): ProxyWords | undefined {
  const at = words.indexOf("proxy");
  const [script = "", , policyFlag, , storeFlag] = at > 0 ? words.slice(at - 1) : [];
  if (!words.slice(at).some((word) => word.startsWith("--policy"))) return undefined;
  const isRemote = !words.includes("--", at);
  const marks = isRemote ? URL_FLAGS : ["--"];
  const own = words.findIndex((word, index) => index > at && marks.includes(word)) + 1;
  const namesToken = words[own - 2] === "--no-token-env" || words[own - 3] === "--token-env";
  const isInstalled =
    at > 1 &&
    isAbsolute(script) &&
    policyFlag === "--policy" &&
    (storeFlag === "--store" || storeFlag === "--store-file") &&
    own > at + 5 &&
    own < words.length &&
    (!isRemote || namesToken);
  const isSprag = SPRAG.test(script) || (isInstalled && CHECKOUT.test(script));
  return isSprag ? { at, own, isRemote, isInstalled } : undefined;
}

/** Each header that a line has the proxy send, with the variable that holds its value. */
export function headerVariablesOf({ words }: CommandLine): [header: string, variable: string][] {
  return words.flatMap((word, index) => {
    const [header = "", variable = ""] = word.split("=");
    return words[index - 1] === "--header-env" ? [[header, variable]] : [];
  });
}

/** The value that a line gives one of the proxy's options. */
export function proxyOption({ words, proxy }: CommandLine, flag: string): string | undefined {
  const options = proxy ? words.slice(proxy.at, proxy.isRemote ? undefined : proxy.own) : [];
  const at = options.indexOf(flag);
  return at < 0
    ? options.find((word) => word.startsWith(`${flag}=`))?.slice(flag.length + 1)
    : options[at + 1];
}
