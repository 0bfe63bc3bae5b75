import { resolve } from "node:path";
import type { Disk } from "./base/disk.js";
import { isKnown, UNKNOWN } from "./base/text.js";
import { assigned, type State } from "./state.js";

/** The states that a command may leave, by whether it succeeds, and what it prints. */
export interface Result {
  readonly ok: readonly State[];
  readonly failed: readonly State[];
  readonly output: string;
}

export const either = (states: readonly State[], output = UNKNOWN): Result => ({
  ok: states,
  failed: states,
  output,
});

export const forgetting = (state: State, names: readonly string[]): State =>
  names.reduce((soFar, name) => assigned(soFar, name, [UNKNOWN]), state);

/** The builtins that change the shell itself. Any other command gives nothing. */
export function runBuiltin(
  disk: Disk,
  [name, ...words]: readonly string[],
  state: State,
): Result | undefined {
  const operands = words.filter((word) => !/^-./.test(word));
  const only = (next: State) => either([next], "");
  const { variables } = state;
  switch (name) {
    case "cd":
    case "pushd": {
      const to =
        operands[0] === "-" ? variables.get("OLDPWD")?.[0] : (operands[0] ?? variables.get("HOME")?.[0]);
      const stack = [state.cwd, ...(variables.get("DIRSTACK") ?? [])];
      const { ok, failed } = changeFolder(disk, state, to ?? UNKNOWN, words.includes("-P"));
      return {
        ok: name === "cd" ? ok : ok.map((next) => assigned(next, "DIRSTACK", stack)),
        failed,
        output: name === "cd" ? "" : UNKNOWN,
      };
    }
    case "popd": {
      const [cwd = state.cwd, ...stack] = variables.get("DIRSTACK") ?? [];
      return only(assigned({ ...state, cwd }, "DIRSTACK", stack));
    }
    case "exit":
      return either([], "");
    case "export":
    case "declare":
    case "typeset":
    case "local":
    case "readonly":
      return only(
        operands.reduce((soFar, word) => {
          const [, variable = word, value] = /^(\w+)=(.*)/s.exec(word) ?? [];
          const isPlain = words.every((one) => !/^-\w*[nilu]/.test(one));
          const next = value === undefined ? soFar : assigned(soFar, variable, [isPlain ? value : UNKNOWN]);
          return name === "export" || words.includes("-x")
            ? { ...next, exported: new Set(next.exported).add(variable) }
            : next;
        }, state),
      );
    case "unset":
      return only(operands.reduce((soFar, variable) => assigned(soFar, variable, [""]), state));
    case "read":
    case "mapfile":
    case "readarray":
    case "getopts":
    case "let":
      return only(
        forgetting(
          state,
          words.flatMap((word) => word.match(/^\w+/) ?? []),
        ),
      );
    case "printf":
      return words[0] === "-v" ? only(forgetting(state, words.slice(1, 2))) : undefined;
    case "shift":
      return only(
        assigned(
          state,
          "@",
          words.length === 0 ? (variables.get("@")?.toSpliced(1, 1) ?? [UNKNOWN]) : [UNKNOWN],
        ),
      );
    case "set":
      return words[0] === "--" ? only(assigned(state, "@", ["sh", ...words.slice(1)])) : undefined;
    case "shopt":
      return words.includes("dotglob") ? only(assigned(state, "shopt dotglob", [])) : undefined;
    default:
      return undefined;
  }
}

/** Where the folder may be missing, what follows may run in the old one. */
function changeFolder(disk: Disk, state: State, to: string, isPhysical: boolean): Omit<Result, "output"> {
  const from = to.startsWith("/") ? "/" : state.cwd;
  const isPlain = isKnown(from + to) && !state.variables.has("CDPATH");
  const cwd = isPlain ? (isPhysical ? disk.real(`${from}/${to}`) : resolve(from, to)) : UNKNOWN;
  const isSure = cwd === UNKNOWN || (disk.isFolder(cwd) && !disk.mayBeGone(cwd));
  return { ok: [assigned({ ...state, cwd }, "OLDPWD", [state.cwd])], failed: isSure ? [] : [state] };
}
