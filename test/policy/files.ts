import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { governed, openFirewall } from "sprag";
import { loadPolicy } from "sprag/policy";
import { onTestFinished } from "vitest";

/** A path in a folder that lasts as long as the test. */
export function scratch(name) {
  const folder = mkdtempSync(join(tmpdir(), "sprag-policy-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return join(folder, name);
}

export function policyFile(content, name = "policy.yaml") {
  const path = scratch(name);
  writeFileSync(path, content);
  return path;
}

/** A firewall under a policy file. `call` governs a tool that does what `reply` does, and `ran` lists those that ran. */
export async function openPolicy(content, { effects, callTool, ...options } = {}) {
  const path = policyFile(content);
  const loaded = await loadPolicy(path, { effects, callTool });
  const firewall = await openFirewall({ store: ":memory:", ...options, ...loaded });
  onTestFinished(() => firewall.close());
  const ran = [];
  const call = (tool, args = {}, context = {}, reply = () => "done") =>
    governed(firewall, loaded.tool(tool), (_, attempt) => {
      ran.push(tool);
      return reply(attempt);
    })(args, context);
  return { path, loaded, firewall, call, ran };
}

/** An outcome in a word or two: its status, and what blocked it. */
export const gist = ({ status, reasons = [] }) =>
  [status, ...reasons.map(({ code, name }) => (code === "rule_error" ? code : (name ?? code)))].join(" ");
