import { openLedger } from "sprag/ledger";
import { notifier } from "sprag/webhooks";
import { expect, onTestFinished, test, vi } from "vitest";
import { startRelay } from "../ledger/relay.js";
import { gate, openShop } from "../support/shop.js";
import { open } from "../support/stores.js";
import { openEndpoint } from "./endpoint.js";

test("run waits out a store that has gone silent, and then posts what it missed", async () => {
  const { ledger, refundOrder, clock } = await openShop();
  const endpoint = await openEndpoint();
  const relay = await startRelay(ledger.store);
  const store = await openLedger(relay.url, { timeoutMs: 1000 });
  onTestFinished(() => store.close());
  const firewall = await open({ store, now: clock.now });
  const warned = gate();
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(warned.open);
  onTestFinished(() => warn.mockRestore());

  relay.silent = true;
  const stop = new AbortController();
  const running = notifier(firewall, { ...endpoint.target, pollMs: 5, onDelivery: () => stop.abort() }).run({
    signal: stop.signal,
  });
  const { request } = await refundOrder({ orderId: "A1", cents: 9000 });
  expect(await Promise.race([warned.promise, running])).toContain("Webhooks wait for the store");
  relay.silent = false;
  await running;
  expect(endpoint.requestIds()).toEqual([request.id]);
});
