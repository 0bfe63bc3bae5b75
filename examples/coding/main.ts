import { readFile } from "node:fs/promises";
import { replay } from "./replay.js";

const USAGE = "Usage: npm run example:coding -- FILE";

try {
  const [file, ...others] = process.argv.slice(2);
  if (file === undefined || others.length > 0) throw new Error("Name one recording of a coding session.");
  const verdicts = await replay(await readFile(file, "utf8"));
  const count = (wanted: string) => verdicts.filter(({ verdict }) => verdict === wanted).length;
  console.log(
    `${verdicts.length} calls: ${count("run")} run, ${count("ask")} ask, ${count("block")} blocked`,
  );
  for (const [index, { verdict, call, reasons }] of verdicts.entries())
    if (verdict !== "run")
      console.log(`${verdict} ${index + 1}: ${JSON.stringify(call)} (${reasons.join(", ")})`);
} catch (error) {
  console.error(`${error instanceof Error ? error.message : error}\n${USAGE}`);
  process.exitCode = 2;
}
