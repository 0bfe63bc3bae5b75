import { consoleHandler } from "sprag/console";
import { expect, test } from "vitest";
import { bytesOf, openDepot, parcelOf, why } from "../firewall/erasure-desk.js";
import { open } from "../support/stores.js";

test("a console with no secret key forgets what was erased, and still finds and shows the rest", async () => {
  const { send, ana, ledger } = await openDepot({ secretKey: "k".repeat(32) });
  const handler = consoleHandler(await open({ store: ledger.store }), {
    authenticate: () => ({ owner: "ana" }),
  });
  async function get(path) {
    const response = await handler(new Request(`http://localhost/api/${path}`));
    expect(response.status, path).toBe(200);
    return response.json();
  }
  const find = async (word) => (await get(`search?q=${word}`)).map(({ kind }) => kind);
  for (const name of ["Quimbles", "Zarathustra"]) await send(parcelOf(name));
  expect([await find("quimb"), await find("street")]).toEqual([["mission"], ["mission"]]);
  expect(JSON.stringify(await get("proof?mission=default"))).toContain("Quimbles");

  await ana.erase({ target: "customer/cust-Quimbles" }, why);
  expect(bytesOf(ledger.store)).not.toMatch(/quimbles/i);
  // The erased call was the first to have the word "street".
  expect([await find("quimb"), await find("street"), await find("zara")]).toEqual([
    [],
    ["mission"],
    ["mission"],
  ]);
  expect(JSON.stringify(await get("proof?mission=default"))).not.toContain("Quimbles");
  const { request } = await send(parcelOf("Zarathustra", { cents: 9000 }));
  expect(await get(`requests/${request.id}`)).toMatchObject({ status: "pending" });
});

test("an erased request keeps the status that its owner gave it", async () => {
  const { send, ana, ledger } = await openDepot();
  const handler = consoleHandler(await open({ store: ledger.store }), {
    authenticate: () => ({ owner: "ana" }),
  });
  const { request } = await send(parcelOf("Quimbles", { cents: 8000 }));
  await ana.amend(request.id, { digest: request.digest, params: { street: "14 Quimbles Road" } });
  await send(parcelOf("Quimbles", { cents: 8000, street: "14 Quimbles Road" }));

  await ana.erase({ target: "customer/cust-Quimbles" }, why);
  expect(bytesOf(ledger.store)).not.toMatch(/quimbles/i);
  const response = await handler(new Request(`http://localhost/api/requests/${request.id}`));
  expect(await response.json()).toMatchObject({ status: "amended", request: { erased: true } });
});
