// What the coding agents' hooks have in common, and what each agent must say of itself.
import { errorText } from "@sprag/core";
import type { Reply } from "@sprag/firewall";

/** What every agent gives a hook. The fields that start with `tool_` are those of the events about one call. */
export interface HookEvent {
  readonly hook_event_name: string;
  readonly session_id: string;
  /** The folder that the agent works in. It becomes `facts.cwd`. */
  readonly cwd?: string;
  /** Set inside a subagent. */
  readonly agent_id?: string;
  /** For the event of a prompt. */
  readonly prompt?: unknown;
  readonly tool_name?: string;
  readonly tool_input?: unknown;
  readonly tool_response?: unknown;
}

/** The call that an event is about. */
export interface HookCall {
  /** The name that a policy knows the tool by. That of an MCP tool is `mcp__<server>__<tool>`. */
  readonly name: string;
  readonly server?: string;
  /** Absent where the agent gives its calls no id. A reply then belongs to the latest claim with its arguments. */
  readonly id?: string;
  /** The id of an earlier call that the agent carries out as this one, and sends no reply for. */
  readonly carriesOut?: string;
}

/** What an event after a tool says of it. */
export type Ending =
  | { readonly is: "done" | "error"; readonly reply: Reply }
  | { readonly is: "refused"; readonly why: string }
  | { readonly is: "started" | "interrupted" };

/** One agent's hooks. It decides nothing: it reads events and words answers. */
export interface HookHost<Input extends HookEvent = HookEvent, Output = object> {
  readonly title: string;
  /** The events for a prompt, before a tool, after one, and after which no reply will come. */
  readonly events: {
    readonly prompt: string;
    readonly before: string;
    readonly after: readonly string[];
    readonly end: readonly string[];
    /** The one of `end` that follows every batch of tools, and so must be quick. */
    readonly afterBatch?: string;
  };
  /** @throws SpragError `invalid_argument` if the event lacks what the agent always sends. */
  callOf(input: Input): HookCall;
  endingOf(input: Input): Ending;
  /** What the user wrote of a prompt, and what the agent or a machine has put in it. */
  promptOf(input: Input): { readonly user?: string; readonly agent?: string };
  /** Whether an end of the main agent's is one for its subagents too. */
  endsSubagents(input: Input): boolean;
  deny(reason: string): Output;
  /** Skips the agent's own prompt. It is absent where a hook cannot. */
  allow?(reason: string): Output;
  /** Has the agent prompt its user. It gives nothing where no person would be asked. */
  ask?(input: Input, reason: string): Output | undefined;
  /** Tells the model something after a tool or, where the event has no way to, the user. */
  note(event: string, text: string): Output;
  readonly settings: HookSettings;
}

/** How the hook is registered with an agent. */
export interface HookSettings {
  /** The file, from the project's folder. */
  readonly file: string;
  /** The agent's tool for a shell command. */
  readonly shell: string;
  /** The events to register for, each with what its entry has beside the command. */
  readonly entries: Readonly<Record<string, { readonly timeout: number; readonly onFailure?: "block" }>>;
  /** The setting, in that file, under which the agent would run no hook. */
  switchedOffBy?(settings: Readonly<Record<string, unknown>>): string | undefined;
  /** What the user must still do, before the agent runs the hook. */
  readonly next: string;
}

export function isAboutCall({ events }: Pick<HookHost, "events">, event: string): boolean {
  return event === events.before || events.after.includes(event);
}

/** What is wrong with an event that the hook does not know. */
export function problemWithEvent(
  { title, events }: Pick<HookHost, "title" | "events">,
  event: string,
): string | undefined {
  const known = [events.prompt, events.before, ...events.after, ...events.end];
  if (known.includes(event)) return undefined;
  return `Sprag's hook for ${title} does not know the event ${JSON.stringify(event)}. Register it only for ${known.join(", ")}, or name another agent with --host.`;
}

/** How a denial starts when Sprag itself has failed. */
export const COULD_NOT_CHECK = "Sprag could not check this call, so it did not run";

/** The answer when Sprag itself fails. Before a tool it is a denial. After one, the attempt is left to recovery. */
export function failure<Output>(host: HookHost<HookEvent, Output>, event: string, error: unknown): Output {
  if (event === host.events.before) return host.deny(`${COULD_NOT_CHECK}: ${errorText(error)}`);
  if (event === host.events.prompt)
    return host.note(
      event,
      `Sprag could not record this prompt, so it vouches for nothing: ${errorText(error)}`,
    );
  const what = host.events.end.includes(event) ? "settle the calls that got no reply" : "record this call";
  return host.note(event, `Sprag could not ${what}: ${errorText(error)}`);
}
