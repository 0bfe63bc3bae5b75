import { history, UnconfirmedCommit } from "@sprag/ledger";
import { authorize, commit, evaluate, NotApplied, obligation, owner, SpragError } from "sprag";
import { openLedger } from "sprag/ledger";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { json } from "../cli/command.js";
import { approve, deny } from "../support/shop.js";
import { all, freshStore, postgresUrl, sqlOn } from "../support/stores.js";
import { AWKWARD, openBusyShop } from "./busy-shop.js";
import { startRelay } from "./relay.js";

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const opening = async () => {};

async function openStore() {
  const { store } = await freshStore();
  const ledger = await openLedger(store);
  onTestFinished(() => ledger.close());
  const note = (scope, text, after = () => {}) =>
    ledger.write(
      scope,
      async (tx) => {
        await tx.append("m", { type: "noted", text });
        return after(tx);
      },
      undefined,
      opening,
    );
  const notes = async () =>
    (await sqlOn(store, "select scope, seq, body from events order by scope, seq")).map(
      ({ scope, seq, body }) => `${scope} ${seq} ${JSON.parse(body).text}`,
    );
  return { store, ledger, note, notes };
}

describe("work that shares a commit", () => {
  test("is undone alone when it throws, and leaves no gap in history", async () => {
    const { note, notes } = await openStore();
    const fail = () => Promise.reject(new Error("No."));
    const ends = await Promise.allSettled([
      note("a", "lost", fail),
      note("a", "first"),
      note("b", "other"),
      note("a", "lost too", fail),
      note("c", "lost alone", fail),
      note("a", "second"),
    ]);
    expect(ends.map(({ reason }) => reason?.message)).toEqual([
      "No.",
      undefined,
      undefined,
      "No.",
      "No.",
      undefined,
    ]);
    expect(await notes()).toEqual(["a 1 first", "a 2 second", "b 1 other"]);
  });

  test("sees its own writes, and makes them once", async () => {
    const { note, notes } = await openStore();
    const last = async (tx) => (await history.page(tx, { after: 0, limit: 9 })).at(-1).text;
    const seen = await Promise.all([
      note("a", "x", last),
      note("b", "y"),
      note("b", "z", last),
      note("c", "w"),
    ]);
    expect(seen).toEqual(["x", undefined, "z", undefined]);
    expect(await notes()).toEqual(["a 1 x", "b 1 y", "b 2 z", "c 1 w"]);
  });

  test("is not told that it has ended until another connection can see it", async () => {
    const { note, notes } = await openStore();
    const slow = () => new Promise((resolve) => setImmediate(resolve));
    const seen = await Promise.all([note("a", "x").then(notes), note("b", "y", slow)]);
    expect(seen[0]).toContain("a 1 x");
  });

  test("is never told of a commit that failed, and the next commit is sound", async () => {
    const { store, ledger, note, notes } = await openStore();
    if (postgresUrl) {
      await sqlOn(
        store,
        "create constraint trigger late after insert on events initially deferred for each row " +
          "when (new.scope = 'b') execute function refuse_change()",
      );
    } else {
      const query = ledger.dialect.query.bind(ledger.dialect);
      const spy = vi.spyOn(ledger.dialect, "query").mockImplementation((text, values) => {
        if (text !== "commit") return query(text, values);
        spy.mockRestore();
        return query("select from nowhere");
      });
    }
    const ends = await Promise.allSettled([note("a", "x"), note("b", "y")]);
    // PostgreSQL refused the commit for the sake of one scope, so the other's work is run again by itself.
    expect(ends.map(({ reason }) => reason?.code)).toEqual([
      postgresUrl ? undefined : "store_unavailable",
      "store_unavailable",
    ]);
    await note("a", "z");
    expect(await notes()).toEqual(postgresUrl ? ["a 1 x", "a 2 z"] : ["a 1 z"]);
  });
});

test("calls of every kind in many scopes at once each get their own answer, and leave a sound ledger", async () => {
  const { firewall, refundOrder, shop, ledger } = await openBusyShop();
  const apply = shop.behave;
  shop.behave = (attempt) =>
    attempt.params.cents === 7 ? Promise.reject(new NotApplied("Declined.")) : apply(attempt);

  await Promise.all(
    times(12, async (index) => {
      const scope = `${AWKWARD}${index}`;
      const ana = owner(firewall, "ana", { scope });
      const call = async (status, order, cents, key) => {
        const outcome = await refundOrder({ orderId: `${scope}/${order}`, cents }, { scope, key });
        expect(outcome).toMatchObject({ status });
        return outcome;
      };
      // Scopes are at different places in history, so that a row given to the wrong one would show.
      for (let step = 0; step < index % 3; step++) await call("verified", `early ${step}`, 1);
      const first = await call("verified", 1, 100 + index, AWKWARD);
      expect(await call("verified", 1, 100 + index, AWKWARD)).toMatchObject({
        replayed: true,
        receipt: first.receipt,
      });
      await call("failed", 2, 7);
      await approve(ana, await call("pending", 3, 6000));
      await call("verified", 3, 6000);
      await deny(ana, await call("pending", 4, 6000));
      await call("blocked", 4, 6000);
      const { reasons } = await call("blocked", 5, 19_000);
      expect(reasons[0].remaining).toBe(20_000 - 6100 - index - (index % 3));
      expect(await all(firewall.receipts({ scope }))).toHaveLength(3 + (index % 3));
    }),
  );
  expect(await json("doctor", "--store", ledger.store)).toMatchObject({ sound: true });
});

describe("when the reply to a commit is lost", () => {
  /** Loses the reply to the first commit that adds a settlement. */
  async function openLossy() {
    const { ledger } = await openStore();
    const write = ledger.write.bind(ledger);
    const spy = vi.spyOn(ledger, "write").mockImplementation(async (...given) => {
      const result = await write(...given);
      if (!result?.events?.some(({ type }) => type === "settled")) return result;
      spy.mockRestore();
      throw new UnconfirmedCommit(new SpragError("store_unavailable", "The reply was lost."), result);
    });
    const heard = [];
    const onEvent = ({ type }) => heard.push(type);
    return { heard, ...(await openBusyShop({ store: ledger, onEvent, policy: { default: "allow" } })) };
  }

  test("a settlement is found, and announced once", async () => {
    const { refundOrder, heard } = await openLossy();
    expect((await refundOrder({ orderId: "A1", cents: 1 })).status).toBe("verified");
    expect(heard).toEqual(["claimed", "settled"]);
  });

  test("so is a local effect", async () => {
    const { firewall, ana, heard } = await openLossy();
    await ana.setCapacity({ agent: { capacity: 10 } });
    const job = {
      id: "J",
      criticality: "important",
      service: { n: 1 },
      floor: { n: 1 },
      demand: { agent: 1 },
    };
    const outcome = await commit(
      firewall,
      await authorize(firewall, await evaluate(firewall, obligation(job))),
    );
    expect(outcome).toMatchObject({ status: "verified", replayed: false });
    expect(heard.filter((type) => type === "settled")).toHaveLength(1);
  });
});

test("calls that are blocked at once are each decided once, and counted in a row", async () => {
  const when = vi.fn(() => true);
  const { refundOrder } = await openBusyShop({
    policy: { rules: [{ name: "no", effect: "*", action: "deny", when }] },
  });
  const outcomes = await Promise.all(times(9, (index) => refundOrder({ orderId: `A${index}`, cents: 1 })));
  expect(outcomes.map(({ attempts }) => attempts).sort()).toEqual(times(9, (index) => index + 1));
  expect(when).toHaveBeenCalledTimes(9);
});

test("calls at once cost far less than as many in turn", async () => {
  const { store } = await freshStore();
  const relay = postgresUrl && (await startRelay(store));
  const ledger = await openLedger(relay ? relay.url : store);
  onTestFinished(() => ledger.close());
  const { refundOrder } = await openBusyShop({ store: ledger });
  const queries = relay || vi.spyOn(ledger.dialect, "query");
  if (relay) relay.messages = 0;

  const calls = times(32, (index) => refundOrder({ orderId: `A${index}`, cents: 1 }, { scope: `s${index}` }));
  expect((await Promise.all(calls)).map(({ status }) => status)).toEqual(times(32, () => "verified"));
  // In turn, they would take 192 messages to the server, or 96 transactions on the file.
  expect(
    relay ? relay.messages : queries.mock.calls.filter(([text]) => text === "commit").length,
  ).toBeLessThan(relay ? 64 : 8);
});
