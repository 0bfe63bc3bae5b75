import { defineEffect, field, governed } from "sprag";
import { expect, test } from "vitest";
import { z } from "zod";
import { openDesk, refusal } from "./desk.js";

const namesOf = (found) => found.map(({ kind, mission }) => `${kind} ${mission}`);

test("a search finds waiting requests and past missions by the start of any word, in any letter case", async () => {
  const { list, call, ask, refundOrder, firewall } = await openDesk();
  const find = async (q, headers?) => namesOf(await list(`search?${new URLSearchParams({ q })}`, headers));
  await refundOrder({ orderId: "ZX-481", cents: 1234 }, { mission: "Ticket-Élodie" });
  await refundOrder({ orderId: "pi_3Nk0000000000000000A", cents: 1 }, { mission: "注文 7" });
  expect(await find("zx")).toEqual(["mission Ticket-Élodie"]);
  await ask("pi_3Nk0000000000000000B", { mission: "ticket-9" });
  await ask("ZX-481", { mission: "theirs", scope: "other" });
  await firewall.note("Thinking.", { mission: "only-a-note" });

  const waiting = ["request ticket-9", "mission ticket-9"];
  for (const [q, expected] of [
    ["order/zx-481", ["mission Ticket-Élodie"]],
    ["123", ["mission Ticket-Élodie"]],
    ["E\u0301LO", ["mission Ticket-Élodie"]],
    ["注", ["mission 注文 7"]],
    ["note", ["mission only-a-note"]],
    ["TICK", [...waiting, "mission Ticket-Élodie"]],
    ["pi_3nk0000000000000000b", waiting],
    ["pi_3nk0000000000000000a", ["mission 注文 7"]],
    ...["icket", "zx 9000", "theirs", "", " ", "%", "_", "'\0"].map((none) => [none, []]),
  ])
    expect(await find(q), q).toEqual(expected);
  expect(await find("zx", { "x-scope": "other" })).toEqual(["request theirs", "mission theirs"]);
  for (const path of [
    `search?q=${"x".repeat(501)}`,
    "search?q=zx&from=a b c",
    "pending?within=soon",
    "inbox?mine=1",
  ])
    expect(await call(path), path).toMatchObject(refusal(400, "invalid_argument"));
});

test("a search comes in pages that hold each match once, however many of its words fit", async () => {
  const { pagesOf, ask, refundOrder } = await openDesk();
  const numbers = Array.from({ length: 40 }, (_, index) => index);
  await Promise.all(
    numbers.map(async (n) => {
      await refundOrder(
        { orderId: `lot${n} lot${n}b ${n % 2 ? "odd" : "even"}`, cents: 1 },
        { mission: `m${n}` },
      );
      if (n < 35) await ask(`lot${n}c`, { mission: `m${n}` });
    }),
  );
  const named = (kind, some) => some.map((n) => `${kind} m${n}`);
  const pages = await pagesOf("search?q=lot");
  expect(pages.map((page) => page.length)).toEqual([25, 25, 25]);
  expect(namesOf(pages.flat()).sort()).toEqual(
    [...named("mission", numbers), ...named("request", numbers.slice(0, 35))].sort(),
  );
  const odd = numbers.filter((n) => n % 2);
  expect(namesOf((await pagesOf("search?q=order+odd+lot")).flat()).sort()).toEqual(
    named("mission", odd).sort(),
  );
});

test("an amount of money is found as a person writes it, though no sentence has it", async () => {
  const credit = defineEffect({ type: "account.credit", params: z.object({ amount: field.money() }) });
  const { list, worker } = await openDesk();
  const { firewall } = await worker({ effects: [credit], policy: {} });
  await governed(firewall, { tool: "credit", effect: credit }, () => {})({ amount: "120.50 USD" });
  for (const q of ["120.50", "12050", "usd"])
    expect(namesOf(await list(`search?q=${q}`)), q).toEqual(["request default", "mission default"]);
  expect(await list("search?q=120.60")).toEqual([]);
});
