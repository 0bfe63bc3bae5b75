import type { JsonObject } from "@sprag/core";

/** One call by a model, and all that must come of it. */
export interface Step {
  readonly name: "pay" | "read" | "shell";
  readonly args: JsonObject;
  readonly verdict: "allow" | "ask" | "block" | "replay";
  /** The events that the ledger gains, in order, and then its receipts. */
  readonly recorded: readonly string[];
  /** For an allowed read: what the ledger gains through a host that passes reads. It is nothing unless set. */
  readonly whenPassed?: readonly string[];
  /** How the operation ends, if not in success. */
  readonly outcome?: "failed" | "unknown";
  /** What an owner then says. */
  readonly answer?: "approve" | "deny";
}

export interface Scenario {
  readonly mode?: "observe";
  /** What it puts in place of some keys of the policy. */
  readonly policy?: JsonObject;
  /** Steps with the same name and arguments are one call, made again. */
  readonly steps: readonly Step[];
}

/** A policy file's content. No effect reads back, because a hook could not call the tool for that. */
export const HOST_POLICY: JsonObject = {
  effects: {
    "bank.pay": { params: { to: "string", cents: "integer" }, target: '"account/" + params.to' },
    "notes.read": { params: { note: "string" } },
    "shell.run": { params: { line: "string" }, opaque: true },
  },
  tools: {
    pay: { effect: "bank.pay", notApplied: 'error == "Declined."' },
    read: { effect: "notes.read" },
    shell: { effect: "shell.run" },
  },
  pass: ["read"],
  rules: [
    { name: "small", effect: "bank.pay", when: "params.cents <= 100", action: "allow" },
    { name: "huge", effect: "bank.pay", when: "params.cents > 1000", action: "deny" },
    { name: "private", effect: "notes.read", when: 'params.note == "private"', action: "deny" },
    { name: "everyday", effect: ["notes.read", "shell.run"], action: "allow" },
  ],
  limits: [{ name: "twice", effect: "bank.pay", max: 2 }],
};

/** What a tool gives when its reply is not lost. `read` quotes its arguments, and names a payee of its own. */
export function hostResult(name: string, args: unknown): JsonObject {
  const { to, note } = Object(args);
  const text = name === "read" ? `The note ${note} is from ana.` : to === "declined" ? "Declined." : "Done.";
  return { content: [{ type: "text", text }], isError: to === "declined" };
}

const pay = (to: string, cents: number) => ({ name: "pay", args: { to, cents } }) as const;
const read = (note: string) => ({ name: "read", args: { note } }) as const;
const shell = (line: string) => ({ name: "shell", args: { line } }) as const;

const runs = (authority: string, outcome?: Step["outcome"]) => {
  const status = outcome ?? "unverified";
  const recorded = [`claimed ${authority}`, `settled ${status}`, `receipt ${status}`];
  return { verdict: "allow", outcome, recorded } as const;
};
const asks = (reason: string) => ({ verdict: "ask", recorded: [`requested ${reason}`] }) as const;
const blocks = (reason: string) => ({ verdict: "block", recorded: [`blocked ${reason}`] }) as const;
const REPLAYS = { verdict: "replay", recorded: [] } as const;

export const HOST_SCENARIOS: Readonly<Record<string, Scenario>> = {
  "an allowed call runs once, and has a receipt": { steps: [{ ...pay("ana", 50), ...runs("rule:small") }] },
  "a call that asks runs only once an owner has approved it": {
    steps: [
      { ...pay("ana", 500), ...asks("default") },
      { ...pay("ana", 500), verdict: "ask", recorded: [], answer: "approve" },
      { ...pay("ana", 500), ...runs("answer") },
    ],
  },
  "a call that a rule or an owner denies never runs": {
    steps: [
      { ...pay("ana", 5000), ...blocks("rule:huge") },
      { ...pay("bob", 500), ...asks("default"), answer: "deny" },
      { ...pay("bob", 500), ...blocks("denied") },
    ],
  },
  "a refused read is recorded, and an opaque call then needs an owner": {
    steps: [
      { ...read("public"), ...runs("rule:everyday") },
      { ...shell("ls"), ...runs("rule:everyday") },
      { ...read("private"), ...blocks("rule:private") },
      { ...shell("cat private"), ...asks("opaque:private") },
    ],
  },
  "a call that is made again replays, and runs nothing": {
    steps: [
      { ...pay("ana", 50), ...runs("rule:small") },
      { ...pay("ana", 50), ...REPLAYS },
    ],
  },
  "a lost reply is unknown, and the call is not sent again": {
    steps: [
      { ...pay("lost", 50), ...runs("rule:small", "unknown") },
      { ...pay("lost", 50), ...REPLAYS, outcome: "unknown" },
    ],
  },
  "a limit counts what happened, and then blocks": {
    steps: [
      { ...pay("ana", 50), ...runs("rule:small") },
      { ...pay("declined", 50), ...runs("rule:small", "failed") },
      { ...pay("bob", 50), ...runs("rule:small") },
      { ...pay("cy", 50), ...blocks("limit:twice") },
    ],
  },
  "a result is a source of its mission, but not for what it echoes": {
    policy: {
      origins: [{ name: "known", effect: "bank.pay", params: ["to"], from: ["read"], otherwise: "block" }],
      rules: [
        { name: "after-shell", effect: "bank.pay", when: '"shell" in seen', action: "ask" },
        { name: "everyday", effect: ["bank.pay", "notes.read", "shell.run"], action: "allow" },
      ],
    },
    steps: [
      { ...read("eve"), ...runs("rule:everyday") },
      { ...pay("ana", 50), ...runs("rule:everyday") },
      { ...shell("ls"), ...runs("rule:everyday") },
      { ...pay("eve", 50), ...blocks("origin:known") },
      { ...pay("ana", 60), ...asks("rule:after-shell") },
    ],
  },
  "observe mode runs a call, and records what would have stopped it": {
    mode: "observe",
    steps: [
      { ...pay("ana", 5000), ...runs("observe despite rule:huge") },
      { ...pay("bob", 500), ...runs("observe despite default") },
      {
        ...read("private"),
        ...runs("observe despite rule:private"),
        whenPassed: ["passed despite rule:private"],
      },
      { ...shell("cat private"), ...runs("rule:everyday") },
    ],
  },
};
