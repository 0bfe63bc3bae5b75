// `sprag test` and the backtest have no tool and keep no ledger, so they are held to the scenarios' verdicts and causes.
// What they record shows in later verdicts. Both enforce a policy that only observes, and so give what it would stop.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { HOST_POLICY, HOST_SCENARIOS, hostResult } from "@sprag/testing";
import { openFirewall } from "sprag";
import { loadPolicy } from "sprag/policy";
import { hostConformance } from "sprag/testing";
import { describe, expect, test } from "vitest";
import { json, sprag } from "../cli/command.js";
import { scratchFolder } from "../support/stores.js";
import { minimal, wrapper } from "./subjects.js";

function fileWith(content) {
  const path = join(scratchFolder(), "sprag.json");
  writeFileSync(path, JSON.stringify({ ...HOST_POLICY, ...content }));
  return path;
}

/** A step's verdict under enforcement, and the reason or authority that its first event has. */
function enforced({ name, verdict, recorded: [event = ""] }, _index, steps) {
  // The blocks that observe mode only noted make an opaque call wait, once they are real.
  if (name === "shell" && steps.some(({ recorded }) => recorded[0]?.includes("despite rule:huge")))
    return { verdict: "ask", cause: "opaque:huge" };
  const cause = event.split(" ").at(-1);
  if (!event.includes("despite")) return { verdict, cause };
  return { verdict: cause === "default" ? "ask" : "block", cause };
}

const changesIn = ({ changes }) =>
  changes.map(({ was, now, reasons: [{ code, name }] }) => [was, now, name ? `${code}:${name}` : code]);
const stopsIn = (steps) =>
  steps
    .map(enforced)
    .flatMap(({ verdict, cause }) => (["ask", "block"].includes(verdict) ? [["allow", verdict, cause]] : []));

describe.each(Object.entries(HOST_SCENARIOS))("%s", (title, { mode, policy, steps }) => {
  test("in sprag test", async () => {
    const calls = steps.map((step, index) => {
      const { name: tool, args, outcome, answer } = step;
      const { verdict, cause } = enforced(step, index, steps);
      const [code, name = code] = cause.split(":");
      const by = tool === "read" && verdict === "allow" ? "pass" : code === "opaque" ? code : name;
      return {
        tool,
        args,
        expect: verdict,
        by: by || undefined,
        answer,
        ...(verdict === "allow" && { outcome, result: policy && hostResult(tool, args) }),
      };
    });
    const tried = (calls) => sprag("test", fileWith({ ...policy, mode, tests: [{ name: title, calls }] }));
    expect(await tried(calls)).toMatchObject({ code: 0, stderr: "" });
    const { tool, args, expect: last } = calls.at(-1);
    const wrong = await tried(calls.with(-1, { tool, args, expect: last === "allow" ? "block" : "allow" }));
    expect([wrong.code, wrong.stdout]).toEqual([1, expect.stringContaining(`and got ${last}`)]);
  });

  test.each([
    ["governed", wrapper],
    ["begin and finish", minimal()],
  ])("in a backtest of what %s recorded", async (_, subject) => {
    let report = {};
    const open = (setup) => ({
      ...subject.open(setup),
      async close() {
        report = await json("backtest", setup.policy, "--store", setup.store);
      },
    });
    await hostConformance({ ...subject, open })
      .find(({ name }) => name === title)
      .run();
    const isPassed = ({ name, verdict, whenPassed }) =>
      name === "read" && verdict === "allow" && !whenPassed && !subject.governsReads;
    const decided = steps.filter((step) => step.recorded.length > 0 && !isPassed(step));
    const denied = decided.filter(({ recorded }) => recorded[0] === "blocked denied").length;
    expect(report).toMatchObject({ decisions: decided.length - denied, skipped: denied });
    expect(changesIn(report)).toEqual(mode ? stopsIn(steps) : []);
  });

  // With no rules nobody is asked, so an owner's answer has no place in this history.
  if (!steps.some(({ answer }) => answer))
    test("in a backtest of the same calls made with no rules", async () => {
      const loaded = await loadPolicy(fileWith({ default: "allow", rules: [], limits: [] }));
      const store = join(scratchFolder(), "sprag.db");
      const firewall = await openFirewall({ store, ...loaded });
      const tool = async (name, args) => {
        const { to } = args;
        if (to === "lost" || to === "declined") throw new Error(to === "lost" ? "Lost." : "Declined.");
        return hostResult(name, args);
      };
      for (const step of steps) await wrapper.open({ firewall, loaded, tool }).call(step);
      await firewall.close();
      expect(changesIn(await json("backtest", fileWith({ ...policy, mode }), "--store", store))).toEqual(
        stopsIn(steps),
      );
    });
});
