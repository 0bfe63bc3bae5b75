import { basename } from "node:path";
import { clip } from "@sprag/core";
import { MAX_TEXT } from "../base/acts.js";
import type { Run } from "../base/run.js";
import { isKnown, shown, UNKNOWN } from "../base/text.js";

/** A word that names a place on the network: a URL, a host, or `user@host:path`. */
export function request({ acts, path }: Run, word: string): void {
  const [, file] = /^file:(?:\/\/[^/]*)?(\/.*)/is.exec(word) ?? [];
  if (file !== undefined || /^\.{0,2}\//.test(word)) {
    acts.read(
      path(
        file?.replace(/%([0-7][\da-f])/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16))) ?? word,
      ),
    );
    return;
  }
  acts.add({ type: "net.request", params: { url: clip(shown(word), MAX_TEXT) } });
  if (!isKnown(word.split("/", 3).join())) acts.code();
}

/** Each URL is saved under its last name. */
export function download(run: Run): void {
  for (const url of run.args.operands) {
    request(run, url);
    run.acts.write(run.path(url === UNKNOWN ? url : basename(url.replace(/[?#].*/s, "")) || "index.html"));
  }
}
