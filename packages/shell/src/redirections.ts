import type { Redirection } from "unbash";
import { pathFrom } from "./base/disk.js";
import type { Launcher } from "./base/run.js";
import { UNKNOWN } from "./base/text.js";
import type { Result } from "./builtins.js";
import type { State } from "./state.js";
import { type Surroundings, Words } from "./words.js";

/** Adds the acts of a command's redirections, and follows the command with the input that they give it. */
export function redirected(
  shell: Launcher & Surroundings,
  redirects: readonly Redirection[],
  state: State,
  stdin: string | undefined,
  run: (stdin: string | undefined) => Result,
): Result {
  const { acts } = shell;
  const words = new Words(shell, state);
  let input = stdin;
  let written: string | undefined;
  let printsElsewhere = false;
  for (const one of redirects) {
    if (one.type === "HereDoc")
      input = one.body.parts && !one.delimiter?.quoted ? words.body(one.body.parts) : one.body.text;
    else if (one.type === "HereString") input = one.target && `${words.text(one.target)}\n`;
    else {
      const isOutput =
        one.operator.includes(">") &&
        (one.descriptor?.type !== "FileDescriptor" || one.descriptor.value === 1);
      printsElsewhere ||= isOutput;
      for (const word of one.target ? words.fields(one.target) : []) {
        const path = pathFrom(state.cwd, word);
        if (one.operator.endsWith("&") && /^\d*-?$/.test(word)) continue;
        if (/^\/dev\/(?:tcp|udp)\//.test(word))
          acts.add({ type: "net.request", params: { url: word.slice(9).replaceAll(UNKNOWN, "") } });
        else if (one.operator.startsWith("<")) {
          acts.read(path);
          input = /\.(?:diff|patch)$/.test(path)
            ? acts.disk.text(path)
            : (acts.disk.entry(path)?.text ?? UNKNOWN);
        }
        if (one.operator.includes(">") && !word.startsWith("/dev/tcp")) acts.write(path);
        if (isOutput && one.operator === ">") written = path;
      }
    }
  }
  const result = run(input);
  if (written !== undefined && result.output !== UNKNOWN) acts.write(written, { text: result.output });
  return printsElsewhere ? { ...result, output: "" } : result;
}
