import { AsyncLocalStorage } from "node:async_hooks";
import { openFirewall } from "@sprag/builtins";
import {
  digestOf,
  type Effect,
  type InvalidEffect,
  type JsonObject,
  NotApplied,
  type Outcome,
} from "@sprag/core";
import { invalidEffect, problemFrom, readingsOf } from "@sprag/effects";
import {
  type Attempt,
  type Begun,
  begin,
  buildCall,
  type Call,
  type Context,
  type Firewall,
  type FirewallOptions,
  finishRead,
  type HostOptions,
  isPassed,
  type Reply,
  recordsSources,
  runWith,
} from "@sprag/firewall";
import { type LoadedFile, loadFile } from "@sprag/policy";
import { clientFiles } from "./client-files.js";
import type { Fields } from "./message.js";
import { type Prompt, promptFor, requireConsent, Unanswered } from "./prompt.js";
import { isAnswer, usualMeaning } from "./replies.js";
import { fileIn, RESOURCE_READ } from "./resources.js";
import { nameOf, type ServerIdentity } from "./server-name.js";

const FILE_READ = "file.read";

export interface GateOptions extends HostOptions, Pick<FirewallOptions, "signingKey" | "secretKey"> {
  /** The path of the policy file. */
  readonly policy: string;
  readonly store: string;
  readonly server?: ServerIdentity;
  readonly context: { readonly scope: string; readonly mission: string; readonly actor?: string };
  /** Files besides the store, the policy and the clients' settings that no tool may reach. */
  readonly keepOut?: readonly string[];
  /** Takes one line for the person who runs the proxy. */
  log(line: string): void;
}

/** The client and the server, as one governed call uses them. */
export interface Tools {
  /** Whether the client can put a question to its user. */
  readonly canPrompt: boolean;
  /** The user's answer, if one comes. */
  prompt(question: Prompt): Promise<unknown>;
  /** Sends the client's call on, with these arguments. */
  run(args: Fields): Promise<Fields>;
  /** Calls another tool, for a read-back. */
  read(tool: string, args: JsonObject): Promise<Fields>;
}

type ToolUse = { readonly tool: string; readonly args: Fields };

/** The policy is loaded once for every connection, and a read-back must go through the caller's own. */
const caller = new AsyncLocalStorage<Tools>();

/** Decides tool calls by a policy file and a ledger. It knows nothing of transports. */
export class Gate {
  /** The tools that the log has named. */
  readonly #reported = new Set<string>();
  /** The fingerprints of effects whose prompt got no answer. Each goes to an owner next. */
  readonly #unanswered = new Set<string>();

  private constructor(
    private readonly options: GateOptions,
    private readonly loaded: LoadedFile,
    private readonly firewall: Firewall,
    private readonly server: string | undefined,
  ) {}

  static async open(options: GateOptions): Promise<Gate> {
    const { policy, store, signingKey, secretKey, keepOut = [] } = options;
    const loaded = await loadFile(policy, {
      keepOut: [...keepOut, ...clientFiles(policy)],
      callTool: async (tool, args) => {
        const tools = caller.getStore();
        if (!tools) throw new Error("No server is connected.");
        return tools.read(tool, args);
      },
    });
    const firewall = await openFirewall({ store, signingKey, secretKey, ...loaded });
    try {
      const server = options.server && (await nameOf(options.server, firewall));
      return new Gate(options, loaded, firewall, server);
    } catch (error) {
      await firewall.close();
      throw error;
    }
  }

  /** Gives those of a server's tools that are always denied. The log names them, and those with no mapping, once. */
  survey(tools: readonly string[]): ReadonlySet<string> {
    const { unmapped, denied } = this.loaded.survey(tools, this.server);
    const report = (names: readonly string[], sentence: string) => {
      const fresh = names.filter((name) => !this.#reported.has(name));
      for (const name of fresh) this.#reported.add(name);
      if (fresh.length > 0) this.options.log(`${sentence}: ${fresh.join(", ")}.`);
    };
    report(unmapped, "These tools have no mapping in the policy, so a denial cannot follow them as far");
    report(denied, "These tools are always denied, so the client is not shown them");
    return new Set(denied);
  }

  /** Whether one call would have to wait for the other. */
  overlap(...uses: [ToolUse, ToolUse]): boolean {
    const [first = [], second = []] = uses.map(({ tool, args }) => {
      const { effect } = this.#callFor(tool, args);
      return effect.problems ? [] : [effect.fingerprint, ...effect.targets];
    });
    return first.some((name) => second.includes(name));
  }

  /** Whether the policy lists a tool under `pass`, so that its calls are for `read` and not for `govern`. */
  isRead(tool: string): boolean {
    return isPassed(this.firewall, tool, this.server);
  }

  /** The arguments to forward, or the outcome of a read that is refused. One that passes leaves no event. */
  async read(tool: string, args: Fields): Promise<{ readonly forward: Fields } | Outcome> {
    const call = this.#callFor(tool, args);
    const begun = await begin(this.firewall, call);
    if (begun.status !== "passed") return begun as Outcome;
    return { forward: this.#withCheckedPaths(tool, args, call.effect as Effect) };
  }

  get recordsSources(): boolean {
    return recordsSources(this.firewall);
  }

  /** Records a read's result as a source of the mission. */
  async finishRead(tool: string, args: unknown, result: Fields): Promise<void> {
    const read = { tool, server: this.server, args, context: this.options.context };
    const { warning } = await finishRead(this.firewall, read, { result });
    if (warning) this.options.log(warning);
  }

  /**
   * Calls `read` with the URI that was checked, or gives the outcome that stands in the way. It is a passed read, but
   * under `default: deny` only if `pass` says so. `read` says whether it succeeded.
   */
  async readResource(given: string, read: (uri: string) => Promise<boolean>): Promise<Outcome | undefined> {
    const { call, uri } = this.#callForResource(given);
    const isRead = this.loaded.policy.default !== "deny" || this.isRead(RESOURCE_READ);
    let wasRead = false;
    const tool = () => {
      wasRead = true;
      return read(uri);
    };
    const classify = ({ result }: Reply) => (result ? "ok" : "ended");
    const traits = { classify, onRepeat: "run", ref: undefined } as const;
    const outcome = await runWith(this.firewall, { ...call, ...traits }, tool, { keyless: true, isRead });
    if ((outcome as Begun).status === "passed") await tool();
    return wasRead ? undefined : outcome;
  }

  async govern(
    tool: string,
    given: Fields,
    tools: Tools,
    wait: Pick<Context, "waitMs" | "signal">,
  ): Promise<Outcome> {
    const { effect, ref, cost, classify: mapped } = this.#callFor(tool, given);
    const classify = (reply: Reply) => (isAnswer(reply) && mapped?.(reply)) || usualMeaning(reply);
    const context = { ...this.options.context, ...wait };
    const call = buildCall<Fields, JsonObject>(
      this.firewall,
      { tool, server: this.server, effect: () => effect, classify, ref, cost },
      given,
      context,
    );
    const args = call.args as Fields;
    const checked = reachOf(effect);
    const question = tools.canPrompt ? this.#promptFor(tool, args, call.effect) : undefined;
    const forward = async (attempt: Attempt) => {
      if (question && attempt.authority.kind === "host")
        await this.#confirm(tools, question, effect as Effect);
      // While the call waited for an owner or its turn, a folder on its path may have become a link, or gained a file.
      if (effect.problems || (checked && reachOf(this.#callFor(tool, args).effect) !== checked))
        throw new NotApplied(
          "A path now leads somewhere else, or holds other files, than when it was checked.",
        );
      return tools.run(this.#withCheckedPaths(tool, args, effect));
    };
    const options = { keyless: true, ask: question && this.options.ask };
    const outcome = await caller.run(tools, () => runWith(this.firewall, call, forward, options));
    // From here on, the request in the ledger keeps the call from the prompt.
    if (outcome.status === "pending") this.#unanswered.delete(outcome.request.effect.fingerprint);
    return outcome;
  }

  close(): Promise<void> {
    return this.firewall.close();
  }

  /** What the user would be asked, if this call is one that may be left to them. */
  #promptFor(tool: string, args: Fields, effect: Effect | InvalidEffect): Prompt | undefined {
    if (!this.options.ask || effect.problems || this.#unanswered.has(effect.fingerprint)) return undefined;
    return promptFor(this.server, tool, this.#withCheckedPaths(tool, args, effect));
  }

  /** @throws NotApplied unless the user says yes. */
  async #confirm(tools: Tools, question: Prompt, { fingerprint }: Effect): Promise<void> {
    const answer = await tools.prompt(question);
    try {
      requireConsent(answer);
    } catch (error) {
      if (error instanceof Unanswered) this.#unanswered.add(fingerprint);
      throw error;
    }
  }

  /**
   * A server may resolve a relative path, `..` or a link in its own way, so it is given the paths that were checked.
   * Arguments that already have them are given back as they are, and their message need not be written again.
   */
  #withCheckedPaths(tool: string, args: Fields, { params, extents }: Effect): Fields {
    if (!extents || !this.loaded.file.mappings.get(tool, this.server)?.direct) return args;
    let checked = args;
    for (const { at, kind } of extents) {
      const name = String(at[0]);
      if (kind === "path" && checked[name] !== params[name]) checked = { ...checked, [name]: params[name] };
    }
    return checked;
  }

  #callFor(tool: string, args: Fields): Call {
    return this.loaded.callFor(tool, args, this.options.context, this.server);
  }

  /** A `file:` URI is a `file.read`, where the policy has that effect. */
  #callForResource(uri: string): { readonly call: Call; readonly uri: string } {
    const call = this.#callFor(RESOURCE_READ, { uri });
    try {
      const file = fileIn(uri);
      if (!file) return { call, uri };
      const isDeclared = this.loaded.effects.some(({ type }) => type === FILE_READ);
      const effect = isDeclared
        ? this.loaded.effect(FILE_READ)({ path: file.path })
        : this.#callFor(RESOURCE_READ, { uri: file.uri }).effect;
      return { call: { ...call, effect }, uri: file.uri };
    } catch (error) {
      return { call: { ...call, effect: invalidEffect(FILE_READ, [problemFrom(error, false)]) }, uri };
    }
  }
}

/** For an effect with paths: a digest of all that they reach now. */
function reachOf(effect: Effect | InvalidEffect): string | undefined {
  if (effect.problems || !effect.extents) return undefined;
  const readings = readingsOf(effect).readings?.map((reading) => reading.effect.params);
  return digestOf([effect.fingerprint, readings ?? null]);
}
