import { defineEffect, governed, owner } from "sprag";
import { z } from "zod";
import { freshStore, open } from "./stores.js";

export const pay = defineEffect({ type: "payment.send", params: z.looseObject({}), onRepeat: "run" });
export const KNOWN = {
  name: "known-payee",
  effect: "payment.*",
  params: ["to"],
  from: ["user", "get_contacts"],
};

/** A firewall that pays only known payees. `accepts` makes a real payment, and says whether it ran. */
export async function openPayees({ origin = {}, policy = {}, effects = [], ...options } = {}) {
  const ledger = options.store ? {} : await freshStore();
  const firewall = await open({
    ...ledger,
    effects: [pay, ...effects],
    policy: { default: "allow", origins: [{ ...KNOWN, otherwise: "block", ...origin }], ...policy },
    ...options,
  });
  const paid = [];
  const send = governed(firewall, { tool: "pay", effect: pay }, (args) => void paid.push(args));
  const accepts = async (to, context?) => (await send({ to }, context)).status === "unverified";
  return { ledger, firewall, send, paid, accepts, ana: owner(firewall, "ana") };
}
