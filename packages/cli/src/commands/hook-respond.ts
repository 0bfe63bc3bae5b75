// The part of `sprag hook` that needs the policy. It is loaded only for an event that does.
import { answerHook } from "@sprag/adapters/hooks";
import { type HookEvent, type HookHost, isAboutCall } from "@sprag/adapters/hooks/host";
import { openFirewall } from "@sprag/builtins";
import { listOf } from "@sprag/core";
import { loadPolicy } from "@sprag/policy";
import { readPrivateKey } from "../input/key-files.js";
import { type HostStoreOptions, storeOf } from "../input/store-file.js";

export interface HookSetup extends HostStoreOptions {
  readonly policy: string;
  readonly scope: string;
  readonly mission?: string;
  readonly ask?: "host";
  readonly lease?: number;
  readonly signingKey?: string;
}

export async function respond(
  host: HookHost,
  options: HookSetup,
  input: HookEvent,
  leftMs: () => number,
): Promise<object | undefined> {
  const loaded = await loadPolicy(options.policy, {
    callTool: cannotCall,
    keepOut: [...listOf(options.signingKey), ...listOf(options.storeFile)],
  });
  const context = { scope: options.scope, mission: options.mission ?? input.session_id };
  const firewall = await openFirewall({
    store: storeOf(options),
    signingKey: options.signingKey === undefined ? undefined : await readPrivateKey(options.signingKey),
    secretKey: process.env.SPRAG_SECRET_KEY,
    ...loaded,
  });
  try {
    const leaseMs = options.lease === undefined ? undefined : options.lease * 1000;
    const call = isAboutCall(host, input.hook_event_name) ? host.callOf(input) : undefined;
    const spec = { ...loaded.tool(call?.name ?? "", call?.server), context };
    return await answerHook(
      { firewall, host, spec, input },
      {
        ask: options.ask,
        leaseMs,
        deadlineMs: leftMs(),
      },
    );
  } finally {
    await firewall.close();
  }
}

/** A hook has no way to the host's tools. Only the effects that are read through one are blocked for that. */
function cannotCall(tool: string): never {
  throw new Error(
    `A hook cannot call the tool ${tool}. Govern this call through sprag proxy, or take read out of its effect.`,
  );
}
