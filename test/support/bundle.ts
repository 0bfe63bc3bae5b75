import { rmSync } from "node:fs";
import { basename, join } from "node:path";
import { beforeAll } from "vitest";
import { bundlePrograms } from "./bundler.js";

/**
 * Bundles programs once for a test file, so that each process starts quickly. It returns a function from a program's
 * name to its path. The `sprag` command is already bundled: see `BIN` in test/cli/command.ts.
 */
export function bundled(...programs) {
  let folder: string;
  beforeAll(async () => {
    folder = await bundlePrograms(Object.fromEntries(programs.map((path) => [basename(path, ".ts"), path])));
    return () => rmSync(folder, { recursive: true });
  });
  return (name) => join(folder, `${name}.mjs`);
}
