// Judges a recorded coding session under the starter policy, in one mission. None of its calls is run.
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { openFirewall } from "sprag";
import { begin, finish } from "sprag/host";
import { loadPolicy } from "sprag/policy";
import { z } from "zod";
import { CODING_STARTER } from "../../packages/cli/src/commands/policy/coding-starter.js";

const recording = z.array(z.object({ tool: z.string(), input: z.record(z.string(), z.json()) }));
type Recording = z.infer<typeof recording>;

export interface Verdict {
  readonly verdict: "run" | "ask" | "block";
  readonly call: string;
  readonly reasons: readonly string[];
}

/** `text` is a list of `{ tool, input }`, in which `{project}` and `{home}` stand for those folders. */
export async function replay(text: string): Promise<Verdict[]> {
  // Not in /tmp, where the policy would let anything be written.
  const home = realpathSync(mkdtempSync("/var/tmp/sprag-coding-"));
  const project = join(home, "project");
  try {
    const calls = recording.parse(
      JSON.parse(text.replaceAll("{project}", project).replaceAll("{home}", home)),
    );
    makeProject(project, calls);
    const verdicts = await judge(project, calls);
    return verdicts.map((one) => ({ ...one, call: one.call.replaceAll(project, "{project}") }));
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}

/** The files that the session names are made, empty, so that its globs have something to match. */
function makeProject(project: string, calls: Recording): void {
  mkdirSync(join(project, ".git"), { recursive: true });
  writeFileSync(join(project, "sprag.yaml"), CODING_STARTER);
  const paths = calls.flatMap(({ input }) =>
    typeof input.file_path === "string" ? resolve(input.file_path) : [],
  );
  const inside = paths.filter((path) => path.startsWith(`${project}/`));
  for (const path of inside) mkdirSync(dirname(path), { recursive: true });
  for (const path of inside) if (!existsSync(path)) writeFileSync(path, "");
}

async function judge(project: string, calls: Recording): Promise<Verdict[]> {
  const loaded = await loadPolicy(join(project, "sprag.yaml"));
  const firewall = await openFirewall({ store: ":memory:", ...loaded });
  const verdicts: Verdict[] = [];
  for (const [index, { tool, input }] of calls.entries()) {
    const begun = await begin(
      firewall,
      loaded.callFor(tool, input, { callId: `call_${index}`, facts: { cwd: project } }),
    );
    if (begun.status === "claimed") await finish(firewall, begun.handoff, { result: null });
    const reasons =
      begun.status === "pending" ? begun.request.reasons : begun.status === "blocked" ? begun.reasons : [];
    const runs = begun.status === "claimed" || begun.status === "passed";
    verdicts.push({
      verdict: runs ? "run" : begun.status === "pending" ? "ask" : "block",
      call: String(input.command ?? `${tool} ${input.file_path}`),
      reasons: reasons.map(({ name, code }) => name ?? code),
    });
  }
  await firewall.close();
  return verdicts;
}
