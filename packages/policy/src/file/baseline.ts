import { dirname, isAbsolute, join, resolve } from "node:path";
import { SpragError } from "@sprag/core";
import { fileSchema } from "./schema.js";
import { isUnknownKey, parseShape } from "./shape.js";
import { readSource, type Source } from "./source.js";

const MAX_FILES = 8;

/** A policy file, and then each baseline that it `extends`. */
export type Sources = readonly [Source, ...Source[]];

const readPolicy = (path: string) =>
  readSource(path, (start) => parseShape(fileSchema, start).flaws.filter(isUnknownKey));

/** @throws SpragError `invalid_policy` if the first file cannot be read, or else Mistakes. */
export async function readSources(path: string): Promise<Sources> {
  let last = await readPolicy(path);
  const sources: [Source, ...Source[]] = [last];
  // The schema refuses any other value.
  while (typeof last.data.extends === "string" && last.data.extends !== "") {
    const [from, named] = [last, last.data.extends];
    const refuse = (message: string) => from.mistakes([{ path: ["extends"], message }]);
    if (/^\w+:\/\//.test(named)) throw refuse("must be the path of a file. Nothing is fetched.");
    const next = isAbsolute(named) ? named : join(dirname(from.file), named);
    if (sources.some(({ file }) => resolve(file) === resolve(next)))
      throw refuse(`leads back to ${next}. A file cannot be its own baseline.`);
    if (sources.length === MAX_FILES) throw refuse(`makes a chain of more than ${MAX_FILES} files.`);
    last = await readPolicy(next).catch((error) => {
      throw error instanceof SpragError ? refuse(`names no usable baseline. ${error.message}`) : error;
    });
    sources.push(last);
  }
  return sources;
}
