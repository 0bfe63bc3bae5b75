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
