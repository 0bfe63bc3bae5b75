// Checks paths such as `methods.*.id` against the schemas of params. Only zod 4's schemas can be looked into.
import { didYouMean } from "@sprag/core";
import { z } from "zod";

/** A path at which no call can have a value. */
export interface IdlePath {
  /** Its index among the paths. */
  readonly place: number;
  /** It continues a sentence that starts with where the path is written. */
  readonly message: string;
  /** It looks misspelt, or all the others are idle too. Any other may be meant for an effect that is declared elsewhere. */
  readonly isMistake: boolean;
}

/** The paths that none of some schemas can have. A schema that is not known, or not given, may have any. */
export function idlePaths(paths: readonly string[], schemas: readonly unknown[]): IdlePath[] {
  const idle = [...paths.entries()].filter(
    ([, path]) => !schemas.some((schema) => mayHave(schema, path.split("."))),
  );
  return idle.map(([place, path]) => {
    const known = schemas.flatMap((schema) => pathsIn(schema, path.split(".").length + 1));
    const advice = didYouMean(
      path,
      known.filter((other) => !paths.includes(other)),
    );
    return {
      place,
      message: `checks nothing: its effects have no param "${path}", and an absent param passes.${advice}`,
      isMistake: advice !== "" || idle.length === paths.length,
    };
  });
}

/** The forms that a value may take, without the wrappers that only say whether it is there. */
function formsOf(schema: unknown): unknown[] {
  if (schema instanceof z.ZodUnion) return schema.options.flatMap(formsOf);
  const isWrapper =
    schema instanceof z.ZodOptional ||
    schema instanceof z.ZodNullable ||
    schema instanceof z.ZodDefault ||
    schema instanceof z.ZodReadonly;
  return isWrapper ? formsOf(schema.unwrap()) : [schema];
}

/** It is false only where the schema shows that nothing can lie at the path. */
function mayHave(schema: unknown, path: readonly string[]): boolean {
  const [step, ...rest] = path;
  if (step === undefined) return true;
  return formsOf(schema).some((form) => {
    if (form instanceof z.ZodArray) return mayHave(form.element, /^(\*|\d+)$/.test(step) ? rest : path);
    if (form instanceof z.ZodString || form instanceof z.ZodNumber) return path.every((left) => left === "*");
    if (!(form instanceof z.ZodObject)) return true;
    const { catchall, shape } = form.def;
    if (catchall && !(catchall instanceof z.ZodNever)) return true;
    return Object.entries(shape).some(
      ([key, inner]) => (step === "*" || step === key) && mayHave(inner, rest),
    );
  });
}

function pathsIn(schema: unknown, depth: number): string[] {
  if (depth === 0) return [];
  return formsOf(schema).flatMap((form) => {
    const shape =
      form instanceof z.ZodArray ? { "*": form.element } : form instanceof z.ZodObject ? form.shape : {};
    return Object.entries(shape).flatMap(([key, inner]) => [
      key,
      ...pathsIn(inner, depth - 1).map((below) => `${key}.${below}`),
    ]);
  });
}
