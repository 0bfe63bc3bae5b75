// What the program gained with 0.2.0: a parcel depot, in a scope of its own, and two roots that follow projects.
import { join } from "node:path";
import { defineEffect, field, governed, owner } from "sprag";
import { directory, gitRepository, openRuns } from "sprag/runs";
import { notifier } from "sprag/webhooks";
import { z } from "zod";

export const PARCELS = { scope: "parcels" };

const params = z.object({ customer: z.string() });
const label = defineEffect({ type: "parcel.label", params });
const packed = () => ({ packed: true });
const pack = defineEffect({ type: "parcel.pack", params, read: packed, expect: packed });
const post = defineEffect({ type: "parcel.post", params });
const script = defineEffect({ type: "parcel.script", params, opaque: true });
export const ship = defineEffect({
  type: "parcel.ship",
  params: params.extend({ kg: z.number(), tell: field.email().optional() }),
  target: ({ customer }) => `customer/${customer}`,
  describe: ({ customer, kg }) => `Ship ${kg} kg to ${customer}`,
  implies: ({ customer }) => [label({ customer })],
});

export const PARCEL_EFFECTS = [ship, label, pack, post, script];

export const withParcels = (policy) => ({
  ...policy,
  retryWindow: "2h",
  groups: { depot: ["bob"] },
  admins: ["ana"],
  origins: [{ name: "known", effect: ship, params: ["tell"], from: ["user"], otherwise: "block" }],
  rules: [
    ...policy.rules,
    { name: "parcels", effect: "parcel.*", action: "allow" },
    { name: "freight", effect: ship, action: "deny", when: ({ params }) => params.kg > 100 },
    {
      name: "heavy",
      effect: ship,
      action: "ask",
      when: ({ params }) => params.kg > 10,
      approvers: ["depot"],
      expires: "2d",
      escalate: { after: "30m", to: ["lena"] },
    },
  ],
  states: { ...policy.states, packed: { per: "mission", consumeWithin: "15m" } },
  steps: [...policy.steps, { effect: pack, establishes: ["packed"] }, { effect: post, consumes: ["packed"] }],
});

/** The depot has shipped nothing at each start, so a second shipment would show. */
export function openDepot(firewall, keys) {
  const shipped = [];
  const tool = governed(firewall, { tool: "ship", server: "depot", effect: ship }, ({ customer, kg }) => {
    shipped.push(`${customer} ${kg}`);
    return { tracking: `to ${customer}` };
  });
  const plain = (name, effect) => (mission) =>
    governed(firewall, { tool: name, effect }, () => "done")({ customer: mission }, { ...PARCELS, mission });
  const person = (name) => owner(firewall, name, { ...PARCELS, key: keys[name] });
  return {
    shipped,
    tool,
    send: (mission, args, context = {}) => tool(args, { ...PARCELS, mission, ...context }),
    pack: plain("pack", pack),
    post: plain("post", post),
    script: plain("script", script),
    ana: person("ana"),
    bob: person("bob"),
    lena: person("lena"),
    /** One round of webhooks, to a `fetch` that the caller has replaced. */
    notify: () =>
      notifier(firewall, {
        url: "http://127.0.0.1/sprag",
        secret: `whsec_${"A".repeat(32)}`,
        events: ["request.answered"],
        allScopes: true,
        onDelivery() {},
      }).deliver(),
  };
}

/** The root lies in the repository, where `sprag run` puts it. */
export const openRepository = (firewall, folder) =>
  openRuns(firewall, {
    scope: "projects",
    root: join(folder, "repository/.sprag"),
    resources: { workspace: gitRepository({ from: join(folder, "repository") }) },
    contract: { protectedPaths: ["RULES.md"] },
  });

export const openNotes = (firewall, folder) =>
  openRuns(firewall, {
    scope: "projects",
    root: join(folder, "notes-root"),
    resources: { workspace: directory({ from: join(folder, "notes"), follow: true }) },
  });
