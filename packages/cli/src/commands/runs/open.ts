import { existsSync, readFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { openFirewall } from "@sprag/builtins";
import { durationMs, type JsonObject, SpragError } from "@sprag/core";
import { defineEffect } from "@sprag/effects";
import { type Firewall, governed } from "@sprag/firewall";
import { makePrivateFolder } from "@sprag/ledger";
import { loadPolicy } from "@sprag/policy";
import {
  argvOf,
  type ContractFile,
  hasBeenUsed,
  loadContract,
  openRuns,
  type Runs,
  readMarker,
  replaceFile,
  runCommand,
  workTreeOf,
} from "@sprag/runs";
import { z } from "zod";
import { readPrivateKey } from "../../input/key-files.js";
import { isRoot, type PlaceOptions, rootOf, storeOf } from "./place.js";
import { progressReporter } from "./progress.js";

export interface OpenOptions extends PlaceOptions {
  readonly contract?: string;
  readonly isolate?: boolean;
  readonly network?: boolean;
  readonly mount?: readonly string[];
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

function isolationOf({ isolate, network, mount }: OpenOptions) {
  if (isolate) return { network, mounts: mount };
  if (!network && !mount) return false;
  throw new SpragError(
    "invalid_argument",
    "--network and --mount need --isolate. Without it nothing is shut out.",
  );
}

/** A root remembers its last contract file, so that a forgotten flag does not drop the checks. */
const contractNote = (root: string) => join(root, "contract-path");

function contractOf({ contract }: OpenOptions, root: string): string | undefined {
  if (contract !== undefined || !existsSync(contractNote(root))) return contract;
  return resolve(root, readFileSync(contractNote(root), "utf8"));
}

/** The repository that a new root follows when neither a root nor a project is named. */
async function usualProject({ root, from, contract }: OpenOptions): Promise<string | undefined> {
  if (root !== undefined || from !== undefined) return undefined;
  const top = await workTreeOf(".");
  if (top !== undefined || contract !== undefined) return top;
  throw new SpragError("invalid_argument", "This is not a git repository. Name a folder with --from.");
}

/** Opens a root as a contract file describes it. Only `mayCreate` makes a root or a store. */
export async function withRuns<T>(
  options: OpenOptions,
  { mayCreate }: { readonly mayCreate: boolean },
  work: (runs: Runs) => Promise<T>,
): Promise<T> {
  const isolate = isolationOf(options);
  const root = await rootOf(options);
  const marker = mayCreate && !isRoot(root) ? undefined : readMarker(root);
  const contract = contractOf(options, root);
  const otherwise = hasBeenUsed(root) ? undefined : await usualProject(options);
  const file = await loadContract(contract, { root, from: options.from, otherwise });
  const tools = commandTools(file);
  const effects = tools.map(({ effect }) => effect);
  // Listing a tool in the contract file allows it, unless a policy file has the say.
  const rules = effects.map(({ type }) => ({ name: type, effect: type, action: "allow" }) as const);
  const governance =
    options.policy === undefined
      ? { effects, policy: { rules } }
      : await loadPolicy(options.policy, { effects });
  const store = storeOf({ ...options, root });
  if (options.store === undefined) makePrivateFolder(root);
  const firewall = await openFirewall({
    store,
    ...governance,
    ledgerId: marker?.ledger,
    secretKey: process.env.SPRAG_SECRET_KEY,
    signingKey: options.signingKey === undefined ? undefined : await readPrivateKey(options.signingKey),
  });
  try {
    const scope = options.scope ?? marker?.scope;
    // An agent must not read a key, or send back a contract of its own.
    const keepOut = [contract, options.policy, options.signingKey].filter((path) => path !== undefined);
    const runs = await openRuns(firewall, {
      ...file.options,
      keepOut,
      root,
      scope,
      isolate,
      onProgress: progressReporter(),
      tools: tools.map(({ govern }) => govern(firewall)),
    });
    if (contract !== undefined && contract !== contractOf({}, root))
      replaceFile(contractNote(root), relative(root, contract));
    return await work(runs);
  } finally {
    await firewall.close();
  }
}
