import { existsSync } from "node:fs";
import { join } from "node:path";
import { openFirewall } from "@sprag/builtins";
import { durationMs, type JsonObject } from "@sprag/core";
import { defineEffect } from "@sprag/effects";
import { type Firewall, governed } from "@sprag/firewall";
import { makePrivateFolder } from "@sprag/ledger";
import { loadPolicy } from "@sprag/policy";
import {
  argvOf,
  type ContractFile,
  loadContract,
  openRuns,
  type Runs,
  readMarker,
  runCommand,
} from "@sprag/runs";
import { z } from "zod";
import { readPrivateKey } from "../../input/key-files.js";
import { type PlaceOptions, storeOf } from "./place.js";

export interface OpenOptions extends PlaceOptions {
  readonly contract: string;
  readonly scope?: string;
  readonly policy?: string;
  readonly signingKey?: string;
  readonly from?: string;
}

function commandTools({ tools, folder }: ContractFile) {
  return Object.entries(tools).map(([tool, { command, timeout }]) => {
    const effect = defineEffect({
      type: `run.${tool}`,
      params: z.record(z.string(), z.json()),
      describe: () => `Run the command of the tool ${tool}`,
    });
    async function call(params: unknown, idempotencyKey: string): Promise<null> {
      const { failure, output } = await runCommand(argvOf(command), {
        cwd: folder,
        env: { ...process.env, SPRAG_IDEMPOTENCY_KEY: idempotencyKey },
        input: `${JSON.stringify(params)}\n`,
        signal: AbortSignal.timeout(Math.min(durationMs(timeout) ?? 60_000, 2 ** 31 - 1)),
      });
      if (failure === undefined) return null;
      throw new Error(`The command ${failure}. ${output.slice(-1000)}`);
    }
    const govern = (firewall: Firewall) =>
      governed(
        firewall,
        { tool, effect: (args: JsonObject | undefined) => effect((args ?? {}) as never) },
        (_, attempt) => call(attempt.params, attempt.idempotencyKey),
      );
    return { effect, govern };
  });
}

/** Opens a root as a contract file describes it. Only `mayCreate` makes a root or a store. */
export async function withRuns<T>(
  options: OpenOptions,
  { mayCreate }: { readonly mayCreate: boolean },
  work: (runs: Runs, file: ContractFile) => Promise<T>,
): Promise<T> {
  const { root, from } = options;
  const marker = mayCreate && !existsSync(join(root, "runs.json")) ? undefined : readMarker(root);
  const file = await loadContract(options.contract, from);
  const tools = commandTools(file);
  const effects = tools.map(({ effect }) => effect);
  // Listing a tool in the contract file allows it, unless a policy file has the say.
  const rules = effects.map(({ type }) => ({ name: type, effect: type, action: "allow" }) as const);
  const governance =
    options.policy === undefined
      ? { effects, policy: { rules } }
      : await loadPolicy(options.policy, { effects });
  const store = storeOf(options);
  if (options.store === undefined) makePrivateFolder(root);
  const firewall = await openFirewall({
    store,
    ...governance,
    ledgerId: marker?.ledger,
    signingKey: options.signingKey === undefined ? undefined : await readPrivateKey(options.signingKey),
  });
  try {
    const scope = options.scope ?? marker?.scope;
    // An agent must not read a key, or send back a contract of its own.
    const keepOut = [options.contract, options.policy, options.signingKey].filter(
      (path) => path !== undefined,
    );
    return await work(
      await openRuns(firewall, {
        ...file.options,
        keepOut,
        root,
        scope,
        tools: tools.map(({ govern }) => govern(firewall)),
      }),
      file,
    );
  } finally {
    await firewall.close();
  }
}
