// What the tests of ordinary tools share: a firewall that allows one effect, and a view of how its attempts ended.
import { defineEffect, NotApplied, owner } from "sprag";
import { expect } from "vitest";
import { z } from "zod";
import { open } from "../support/stores.js";

/** The tools put this wherever the model must not look. */
export const HOST_ONLY = "for-the-host-only";
export const PNG = "iVBORw0KGgo=";
/** More than the ledger stores of a result. */
export const HUGE_PNG = "A".repeat(5e6);
/** A double would round it. */
export const LONG_ID = "1234567890123456789";
export const DAY = "2031-05-06T00:00:00.000Z";
export const aDate = z.string().transform((text) => new Date(text));

export const refuses = () => Promise.reject(new NotApplied("Card declined."));
export const timesOut = () => Promise.reject(new Error("Timed out."));
export const declined = { content: [{ type: "text", text: "Card declined." }], isError: true };

export async function openDesk({ policy = { default: "allow" }, effect = {} } = {}) {
  const act = defineEffect({ type: "shop.act", params: z.looseObject({}), ...effect });
  const firewall = await open({ effects: [act], policy, secretKey: "k".repeat(32) });
  async function events(type) {
    const found = [];
    for await (const event of firewall.history()) if (event.type === type) found.push(event);
    return found;
  }
  return {
    firewall,
    act,
    spec: { effect: act },
    ana: owner(firewall, "ana"),
    events,
    /** Each attempt's reply and status, as "ended: unverified". */
    endings: async () => (await events("settled")).map(({ reply, status }) => `${reply}: ${status}`),
  };
}

/** Checks that what a model was given does not read as a success. */
export function expectNoSuccess(given) {
  expect(JSON.stringify(given)).not.toMatch(/was carried out|Done\./);
}
