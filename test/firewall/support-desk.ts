import { owner } from "sprag";
import { expect } from "vitest";
import { openShop } from "../support/shop.js";

export const MINUTE = 60_000;
export const large = { orderId: "A1", cents: 90_000 };
export const refusal = (code, text = "") => ({ code, message: expect.stringContaining(text) });

export const largeRefunds = {
  name: "large",
  effect: "payment.refund",
  action: "ask",
  when: ({ params }) => params.cents > 10_000,
  approvers: ["finance"],
  expires: "4h",
  escalate: { after: "30m", to: ["lena"] },
};

/** A shop where finance approves large refunds, lena is the admin, and carl is a customer. */
export async function openDesk({ rules = [largeRefunds], policy = {}, keys = {}, ...options } = {}) {
  const desk = await openShop({
    policy: { default: "allow", groups: { finance: ["ana", "bob"] }, admins: ["lena"], rules, ...policy },
    spec: { argsFor: ({ order, cents }) => ({ orderId: order, cents }) },
    ...options,
  });
  const as = (name, { firewall } = desk) => owner(firewall, name, { key: keys[name] });
  const [ana, bob, lena, carl] = ["ana", "bob", "lena", "carl"].map((name) => as(name));
  return { ...desk, as, ana, bob, lena, carl };
}

export const amend = (who, { request }, params, more = {}) =>
  who.amend(request.id, { digest: request.digest, params, ...more });
export const decline = (who, { request }) =>
  who.decline(request.id, { digest: request.digest, reason: "Not this one." });
