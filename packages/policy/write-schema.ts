import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { jsonSchema } from "./src/file/schema.js";

const path = fileURLToPath(new URL("policy.schema.json", import.meta.url));
writeFileSync(path, JSON.stringify(jsonSchema()));
execFileSync("npx", ["biome", "format", "--write", path]);
