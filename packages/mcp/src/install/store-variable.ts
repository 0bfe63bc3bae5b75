// A database's URL may hold its password, and other users can see a command line. So it goes in the entry's environment.
import { commandLineOf } from "./command-line.js";
import { addBeside, type Edit, hasBraces, quoted, remove, replace, wasAdded, written } from "./edits.js";
import { envKeyOf, type ServerEntry } from "./servers.js";
import type { Field, Tree } from "./tree.js";

export const STORE_VARIABLE = "SPRAG_STORE";

const envOf = ({ fields, client }: ServerEntry) => fields.get(envKeyOf(client));
const tableOf = ({ isToml }: Tree, value: string) =>
  isToml ? `{ ${STORE_VARIABLE} = ${value} }` : `{ "${STORE_VARIABLE}": ${value} }`;

/** The variable in an entry's environment, whoever put it there. */
export const storeVariableOf = (entry: ServerEntry): Field | undefined =>
  envOf(entry)?.fields().get(STORE_VARIABLE);

/** The list of an entry's words, which an environment is added beside. */
function listOf(entry: ServerEntry): Field {
  const line = commandLineOf(entry);
  return (typeof line === "string" ? undefined : line.list) as Field;
}

/** Sets the variable in an entry that starts the proxy. */
export function setStoreVariable(tree: Tree, entry: ServerEntry, url: string): Edit {
  const [env, own, value] = [envOf(entry), storeVariableOf(entry), quoted(url)];
  if (own) return replace(own, value);
  if (!env) return addBeside(listOf(entry), envKeyOf(entry.client), tableOf(tree, value));
  const last = [...env.fields().values()].at(-1);
  if (last) return addBeside(last, STORE_VARIABLE, value);
  const at = (offset: number) => ({ start: offset, end: offset });
  // With no spaces, an undo can tell the user's empty table from one that was added.
  const pair = tree.isToml ? `${STORE_VARIABLE}=${value}` : `"${STORE_VARIABLE}":${value}`;
  if (hasBraces(tree, env)) return replace(at(env.start + 1), pair);
  if (!tree.isToml) return replace(env, `{${pair}}`);
  // What is left is a TOML heading with no keys under it.
  const heading = /^[^\r\n]*/.exec(tree.text.slice(env.end))?.[0] ?? "";
  return replace(at(env.end + heading.length), (tree.text.includes("\r\n") ? "\r\n" : "\n") + pair);
}

/** The reverse of `setStoreVariable`. What it added goes with the space that it brought. */
export function removeStoreVariable(tree: Tree, entry: ServerEntry): Edit[] {
  const [env, own, list] = [envOf(entry), storeVariableOf(entry), listOf(entry)];
  if (!env || !own) return [];
  if (
    wasAdded(tree, list, envKeyOf(entry.client), env) &&
    written(tree, env) === tableOf(tree, written(tree, own))
  )
    return [replace({ start: list.end, end: env.end }, "")];
  const anchor = [...env.fields().values()].find((field) => wasAdded(tree, field, STORE_VARIABLE, own));
  return anchor ? [replace({ start: anchor.end, end: own.end }, "")] : remove(tree, [own]);
}
