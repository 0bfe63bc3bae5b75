import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

const folder = new URL("../../../shared/data/", import.meta.url);

/**
 * The path of a file of other people's data, which is kept beside the checkout and never committed. Without it the
 * test is skipped with a message, or fails when `CI` is set.
 */
export function sharedData(context, name) {
  const path = fileURLToPath(new URL(name, folder));
  if (existsSync(path)) return path;
  if (process.env.CI) throw new Error(`${path} is missing, and CI must not skip the tests that read it.`);
  return context.skip(`${path} is missing`);
}
