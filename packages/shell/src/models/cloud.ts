import type { Run } from "../base/run.js";
import { isKnown, UNKNOWN } from "../base/text.js";
import { sync } from "./copying.js";

const isBucket = (word: string) => /^\w+:\/\//.test(word);

/** `aws s3 cp`, `gsutil rsync` and their kin. They copy as rsync does, and to change a bucket is to change infrastructure. */
export function bucketCopy(run: Run): void {
  const { args, acts, commands, program, words, path } = run;
  const sources = args.operands.slice(0, -1);
  const destination = args.operands.at(-1) ?? "";
  const moves = commands.at(-1) === "mv";
  // With no bucket in sight, it is some other kind of `sync`, or the bucket is in a variable.
  const isDownload = sources.some(isBucket) && !isBucket(destination) && isKnown(destination);
  if (!isDownload || moves) acts.started("infra.change", program, words);
  if (args.operands.some(isBucket) && destination !== "-") sync(run);
  else for (const source of sources.filter((word) => !isBucket(word))) acts.read(path(source), true);
  if (moves) for (const source of sources.filter((word) => !isBucket(word))) acts.delete(path(source));
}

/** `aws configure` changes the user's credentials, and can print them. */
export function awsConfigure({ args, acts, env }: Run): void {
  const [action = "set", name = ""] = args.operands;
  const file = `${env.HOME ?? UNKNOWN}/.aws/credentials`;
  if (action === "set" || action === "import") acts.write(file);
  else if (action === "export-credentials" || (action === "get" && /key|token/.test(name))) acts.read(file);
}
