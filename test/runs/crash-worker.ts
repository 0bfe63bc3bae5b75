// One run, killed at the step whose number it is given.
import { writeSync } from "node:fs";
import { changeAll, openCrashing } from "./crashing.js";

const { killAt, ...place } = JSON.parse(process.argv[2]);
let left = Number.POSITIVE_INFINITY;
const { runs, close } = await openCrashing(place, (name) => {
  if (left-- > 0) return;
  writeSync(1, name);
  process.kill(process.pid, "SIGKILL");
});
await runs.execute((candidate) => {
  changeAll(candidate);
  left = killAt;
});
await close();
