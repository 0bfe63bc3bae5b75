import { AsyncLocalStorage } from "node:async_hooks";
import { openFirewall } from "@sprag/builtins";
import {
  type Classification,
  digestOf,
  type Effect,
  errorText,
  type InvalidEffect,
  isObject,
  type JsonObject,
  NotApplied,
  type Outcome,
} from "@sprag/core";
import { invalidEffect, readingsOf } from "@sprag/effects";
import {
  type Attempt,
  begin,
  buildCall,
  type Call,
  type Context,
  type Firewall,
  type FirewallOptions,
  isPassed,
  type Reply,
  runWith,
} from "@sprag/firewall";
import { type LoadedFile, loadFile } from "@sprag/policy";
import type { Fields } from "./message.js";
import { OwnFiles } from "./own-files.js";
import { isComplete, ServerError, Unfinished } from "./results.js";

export interface GateOptions extends Pick<FirewallOptions, "signingKey" | "secretKey"> {
  /** The path of the policy file. */
  readonly policy: string;
  readonly store: string;
  readonly context: { readonly scope: string; readonly mission: string; readonly actor?: string };
  /** Files besides the store and the policy that no tool may reach. */
  readonly keepOut?: readonly string[];
  /** Takes one line for the person who runs the proxy. */
  log(line: string): void;
}

/** The server, as one governed call uses it. */
export interface Tools {
  /** Sends the client's call on, with these arguments. */
  run(args: Fields): Promise<Fields>;
  /** Calls another tool, for a read-back. */
  read(tool: string, args: JsonObject): Promise<Fields>;
}

/** The policy is loaded once for every connection, and a read-back must go through the caller's own. */
const caller = new AsyncLocalStorage<Tools>();

/** Decides tool calls by a policy file and a ledger. It knows nothing of transports. */
export class Gate {
  private constructor(
    private readonly options: GateOptions,
    private readonly loaded: LoadedFile,
    private readonly firewall: Firewall,
    private readonly ownFiles: OwnFiles,
  ) {}

  static async open(options: GateOptions): Promise<Gate> {
    const { policy, store, signingKey, secretKey, keepOut = [] } = options;
    const loaded = await loadFile(policy, {
      callTool: async (tool, args) => {
        const tools = caller.getStore();
        if (!tools) throw new Error("No server is connected.");
        return tools.read(tool, args);
      },
    });
    const ownFiles = new OwnFiles(store, [...loaded.files, ...keepOut]);
    return new Gate(
      options,
      loaded,
      await openFirewall({ store, signingKey, secretKey, ...loaded }),
      ownFiles,
    );
  }

  /** Whether the policy lists a tool under `pass`, so that its calls are for `read` and not for `govern`. */
  isRead(tool: string): boolean {
    return isPassed(this.firewall, tool);
  }

  /** The arguments to forward, or the outcome of a read that is refused. One that passes touches no ledger. */
  async read(tool: string, args: Fields): Promise<{ readonly forward: Fields } | Outcome> {
    const call = this.#callFor(tool, args);
    const begun = await begin(this.firewall, call);
    if (begun.status !== "passed") return begun as Outcome;
    return { forward: this.#withCheckedPaths(tool, args, call.effect as Effect) };
  }

  govern(
    tool: string,
    given: Fields,
    tools: Tools,
    wait: Pick<Context, "waitMs" | "signal">,
  ): Promise<Outcome> {
    const { effect, ref, classify: mapped } = this.#callFor(tool, given);
    const classify = (reply: Reply) => (isAnswer(reply) && mapped?.(reply)) || usualMeaning(reply);
    const context = { ...this.options.context, ...wait };
    const call = buildCall<Fields, JsonObject>(
      this.firewall,
      { tool, effect: () => effect, classify, ref },
      given,
      context,
    );
    const args = call.args as Fields;
    const checked = reachOf(effect);
    const forward = async (attempt: Attempt) => {
      // While the call waited for an owner or its turn, a folder on its path may have become a link, or gained a file.
      if (effect.problems || (checked && reachOf(this.#callFor(tool, args).effect) !== checked))
        throw new NotApplied(
          "A path now leads somewhere else, or holds other files, than when it was checked.",
        );
      const result = await tools.run(this.#withCheckedPaths(tool, args, effect));
      try {
        attempt.spend(this.loaded.cost(tool, result));
      } catch (error) {
        this.options.log(
          `The cost of ${tool} cannot be worked out, so its reservation stands: ${errorText(error)}`,
        );
      }
      return result;
    };
    return caller.run(tools, () => runWith(this.firewall, call, forward, { keyless: true }));
  }

  close(): Promise<void> {
    return this.firewall.close();
  }

  /** A server may resolve a relative path, `..` or a link in its own way, so it is given the paths that were checked. */
  #withCheckedPaths(tool: string, args: Fields, { params, extents }: Effect): Fields {
    if (!extents || !this.loaded.file.mappings.get(tool)?.direct) return args;
    const names = extents.flatMap(({ at, kind }) => (kind === "path" ? String(at[0]) : []));
    return { ...args, ...Object.fromEntries(names.map((name) => [name, params[name]])) };
  }

  #callFor(tool: string, args: Fields): Call {
    const call = this.loaded.callFor(tool, args, this.options.context);
    const { effect } = call;
    if (effect.problems) return call;
    const changes = !this.isRead(tool) && effect.type !== "file.mkdir";
    const problem = this.ownFiles.problemWith(effect, changes);
    return problem ? { ...call, effect: invalidEffect(effect.type, [problem]) } : call;
  }
}

/** For an effect with paths: a digest of all that they reach now. */
function reachOf(effect: Effect | InvalidEffect): string | undefined {
  if (effect.problems || !effect.extents) return undefined;
  const readings = readingsOf(effect).readings?.map((reading) => reading.effect.params);
  return digestOf([effect.fingerprint, readings ?? null]);
}

/** Only the server's own word can mean `not_applied`. A cancellation or a lost connection proves nothing. */
const isAnswer = (reply: Reply) => !("error" in reply) || reply.error instanceof ServerError;

function usualMeaning({ result, error }: Reply): Classification | undefined {
  if (!isObject(result))
    return error instanceof ServerError || error instanceof Unfinished ? "ended" : undefined;
  if (!isComplete(result)) return "error";
  return result.isError === true ? "ended" : "ok";
}
