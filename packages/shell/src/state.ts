import { UNKNOWN } from "./base/text.js";

/** What a shell may know at one point of a command. */
export interface State {
  readonly cwd: string;
  /** Each variable is a list, as an array is. `@` has the arguments, from `$0`. One that is absent is unknown. */
  readonly variables: ReadonlyMap<string, readonly string[]>;
  readonly exported: ReadonlySet<string>;
}

const MAX_STATES = 8;

export function assigned(state: State, name: string, value: readonly string[]): State {
  return { ...state, variables: new Map(state.variables).set(name, value) };
}

const SUPPOSED: readonly string[] = [""];

/** A state in which some unknown variables are taken to be unset, until `withoutSupposing`. */
export function supposingUnset(state: State, names: readonly string[]): State {
  return {
    ...state,
    variables: new Map([...state.variables, ...names.map((name) => [name, SUPPOSED] as const)]),
  };
}

export function withoutSupposing(state: State): State {
  return { ...state, variables: new Map([...state.variables].filter(([, value]) => value !== SUPPOSED)) };
}

const same = (left: readonly string[] | undefined, right: readonly string[] | undefined) =>
  left === right || (left?.length === right?.length && left?.every((item, index) => item === right?.[index]));

/** One state that stands for several. What differs between them is unknown in it. */
export function widened(states: readonly State[]): State {
  return states.reduce((left, right) => ({
    cwd: left.cwd === right.cwd ? left.cwd : UNKNOWN,
    variables: new Map(
      [...left.variables, ...right.variables].map(([name, value]) => [
        name,
        same(left.variables.get(name), right.variables.get(name)) ? value : [UNKNOWN],
      ]),
    ),
    exported: left.exported,
  }));
}

export function isSame(left: State, right: State): boolean {
  return (
    left === right ||
    (left.cwd === right.cwd &&
      left.variables.size === right.variables.size &&
      [...left.variables].every(([name, value]) => same(value, right.variables.get(name))))
  );
}

/** The different ones among some states, or one for them all if there are too many to follow. */
export function distinct(states: readonly State[]): State[] {
  const kept: State[] = [];
  for (const state of states) {
    if (!kept.some((other) => isSame(other, state)) && kept.push(state) > MAX_STATES)
      return [widened(states)];
  }
  return kept;
}

export function environmentOf({ variables, exported }: State): Record<string, string> {
  return Object.fromEntries([...exported].map((name) => [name, variables.get(name)?.[0] ?? UNKNOWN]));
}
