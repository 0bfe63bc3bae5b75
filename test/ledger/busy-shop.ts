import { authorize, commit, evaluate, NotApplied, obligation } from "sprag";
import { expect } from "vitest";
import { approve, DAY, deny, openShop, smallRefunds } from "../support/shop.js";
import { sqlOn } from "../support/stores.js";

/** Text that breaks whatever treats it as SQL. */
export const AWKWARD = `'); drop table events; -- \\' $1 $& "ü" 💥 \\`;

const policy = {
  ...smallRefunds,
  limits: [
    {
      name: "daily",
      effect: "payment.refund",
      max: 20_000,
      window: "1d",
      amount: ({ params }) => params.cents,
    },
  ],
  breakers: [{ name: "shop", effect: "payment.refund", failures: 50, coolDown: "1s" }],
  states: { refunded: { per: "target" } },
  steps: [{ effect: "payment.refund", establishes: ["refunded"] }],
};

export const openBusyShop = (options = {}) =>
  openShop({ policy, effect: { uses: ({ cents }) => ({ agent: cents }) }, ...options });

/** Makes calls of every kind in the default scope and mission, and leaves a row in every table. */
export async function trade({ firewall, refundOrder, ana, shop, clock }, prefix = "A") {
  const call = async (status, order, cents, context = {}) => {
    const outcome = await refundOrder({ orderId: `${prefix}${order}`, cents }, context);
    expect(outcome.status).toBe(status);
    return outcome;
  };
  const apply = shop.behave;

  await call("verified", 1, 100, { key: `${prefix}-first` });
  await call("verified", 1, 100, { key: `${prefix}-first` });
  await call("verified", 1, 100);
  await call("verified", AWKWARD, 100, { scope: AWKWARD, mission: AWKWARD, key: `${prefix}${AWKWARD}\0` });
  await approve(ana, await call("pending", 2, 6000));
  await call("verified", 2, 6000);
  await deny(ana, await call("pending", 3, 6000));
  await call("blocked", 3, 6000);
  await ana.grant({
    effect: "payment.refund",
    where: { cents: { equals: 5001 } },
    maxUses: 1,
    until: clock.now() + DAY,
  });
  await call("verified", 4, 5001);
  await call("blocked", 5, 19_000);

  await ana.setCapacity({ agent: { capacity: 1000 } });
  const job = {
    id: prefix,
    class: "job",
    criticality: "important",
    service: { n: 1 },
    floor: { n: 1 },
    demand: { agent: 10 },
  };
  const asked = await authorize(firewall, await evaluate(firewall, obligation(job)));
  await approve(ana, asked);
  expect((await commit(firewall, asked)).status).toBe("verified");
  await call("verified", 6, 5, { obligation: prefix });
  await ana.closeMission(`${prefix}-done`);

  shop.behave = () => Promise.reject(new NotApplied("Declined."));
  await call("failed", 7, 100);
  shop.behave = () => Promise.reject(new Error("502 \0"));
  const { attemptId } = await call("unknown", 8, 100);
  await call("unknown", 8, 100);
  shop.behave = apply;
  return { unknown: attemptId };
}

/** Runs statements as somebody would who has the database and goes around its triggers. */
export async function tamper(store, ...statements) {
  if (store.startsWith("postgres://")) {
    await sqlOn(store, ["set session_replication_role = replica", ...statements].join(";"));
    return;
  }
  const triggers = await sqlOn(store, "select name, sql from sqlite_master where type = 'trigger'");
  const around = [
    ...triggers.map(({ name }) => `drop trigger ${name}`),
    ...statements,
    ...triggers.map(({ sql }) => sql),
  ];
  for (const text of around) await sqlOn(store, text);
}
