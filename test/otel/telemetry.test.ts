import { context, SpanStatusCode } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { MeterProvider, MetricReader } from "@opentelemetry/sdk-metrics";
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  SimpleSpanProcessor,
} from "@opentelemetry/sdk-trace-base";
import { authorize, evaluate, governed } from "sprag";
import { begin, finish } from "sprag/host";
import { instrument } from "sprag/otel";
import { expect, onTestFinished, test, vi } from "vitest";
import { deny, gate, openShop, smallRefunds } from "../support/shop.js";

context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());

class Reader extends MetricReader {
  async onForceFlush() {}
  async onShutdown() {}
}

async function openInstrumented(options = {}, processors = []) {
  const desk = await openShop(options);
  const exporter = new InMemorySpanExporter();
  const reader = new Reader();
  const tracerProvider = new BasicTracerProvider({
    spanProcessors: [new SimpleSpanProcessor(exporter), ...processors],
  });
  const stop = instrument(desk.firewall, {
    tracerProvider,
    meterProvider: new MeterProvider({ readers: [reader] }),
  });
  const metrics = async () =>
    Object.fromEntries(
      (await reader.collect()).resourceMetrics.scopeMetrics[0].metrics.map(({ descriptor, dataPoints }) => [
        descriptor.name,
        dataPoints.map(({ attributes, value }) => [attributes, value.count ?? value]),
      ]),
    );
  return {
    ...desk,
    stop,
    metrics,
    tracer: tracerProvider.getTracer("host"),
    spans: () => exporter.getFinishedSpans(),
  };
}

const REFUND = { "sprag.step": "commit", "sprag.effect.type": "payment.refund" };

test("a call has one span, with its names and its outcome", async () => {
  const { refundOrder, spans } = await openInstrumented();
  const { attemptId } = await refundOrder({ orderId: "A1", cents: 900 }, { mission: "ticket-7" });
  expect(spans()).toMatchObject([
    { name: "sprag.commit payment.refund", status: { code: SpanStatusCode.UNSET } },
  ]);
  expect(spans()[0].attributes).toEqual({
    ...REFUND,
    "sprag.tool": "refund_order",
    "sprag.scope": "default",
    "sprag.mission": "ticket-7",
    "sprag.status": "verified",
    "sprag.replayed": false,
    "sprag.attempt.id": attemptId,
  });
});

test("among calls at once, each tool's and read's spans nest under its own call, and that under its caller", async () => {
  const { refundOrder, shop, spans, tracer } = await openInstrumented();
  const orders = ["A", "B", "C", "D", "E", "F"];
  const all = gate();
  shop.onRead = ({ order }) => tracer.startSpan(`read ${order}`).end();
  shop.behave = async ({ params }) => {
    if (shop.calls === orders.length) all.open();
    await all.promise;
    tracer.startSpan(`tool ${params.order}`).end();
    return shop.apply(params);
  };
  await Promise.all(
    orders.map((orderId) =>
      tracer.startActiveSpan(`turn ${orderId}`, (span) =>
        refundOrder({ orderId, cents: 900 }, { mission: orderId }).finally(() => span.end()),
      ),
    ),
  );
  const childrenOf = (parent) =>
    spans().filter((span) => span.parentSpanContext?.spanId === parent.spanContext().spanId);
  for (const order of orders) {
    const calls = childrenOf(spans().find(({ name }) => name === `turn ${order}`));
    expect(calls.map(({ attributes }) => attributes["sprag.mission"])).toEqual([order]);
    expect(childrenOf(calls[0]).map(({ name }) => name)).toEqual([
      `read ${order}`,
      `tool ${order}`,
      `read ${order}`,
    ]);
  }
});

test("metrics count outcomes, reasons and the calls under way", async () => {
  const limits = [{ name: "once", effect: "payment.refund", max: 1 }];
  const { refundOrder, shop, metrics, spans } = await openInstrumented({
    policy: { ...smallRefunds, limits },
  });
  await refundOrder({ orderId: "A1", cents: 9000 });
  let during: unknown;
  shop.behave = async ({ params }) => {
    during = (await metrics())["sprag.call.active"];
    return shop.apply(params);
  };
  for (const orderId of ["A2", "A3", "A4"]) await refundOrder({ orderId, cents: 900 });
  expect(during).toEqual([[REFUND, 1]]);
  expect(await metrics()).toEqual({
    "sprag.call.active": [[REFUND, 0]],
    "sprag.call.duration": [
      [{ ...REFUND, "sprag.status": "pending" }, 1],
      [{ ...REFUND, "sprag.status": "verified", "sprag.replayed": false }, 1],
      [{ ...REFUND, "sprag.status": "blocked", "sprag.decision": "REJECT" }, 2],
    ],
    "sprag.call.reasons": [
      [{ ...REFUND, "sprag.status": "pending", "sprag.reason.code": "default" }, 1],
      [
        { ...REFUND, "sprag.status": "blocked", "sprag.reason.code": "limit", "sprag.reason.name": "once" },
        2,
      ],
    ],
  });
  expect(spans().filter(({ status }) => status.code === SpanStatusCode.ERROR)).toEqual([]);
});

test("observe mode counts what would have been stopped", async () => {
  const rules = [{ name: "never", effect: "payment.refund", action: "deny" }];
  const { refundOrder, metrics } = await openInstrumented({ policy: { mode: "observe", rules } });
  await refundOrder({ orderId: "A1", cents: 900 });
  expect((await metrics())["sprag.call.reasons"]).toMatchObject([
    [{ "sprag.status": "verified", "sprag.reason.name": "never" }, 1],
  ]);
});

test("no argument, fact, key, actor, result, message or fingerprint leaves, however a call ends", async () => {
  const { ana, firewall, refund, refundOrder, shop, spans, metrics } = await openInstrumented();
  let count = 0;
  const call = (cents, orderId = `hush-${count++}`) =>
    refundOrder(
      { orderId, cents, note: "hush" },
      { actor: "hush", facts: { hush: "hush" }, key: `hush-${count++}` },
    );
  await call(900, "hush");
  await deny(ana, await call(9000, "hush"), { reason: "hush" });
  await call(9000, "hush");
  await call("hush");
  await governed(firewall, { tool: "t", effect: (args) => args }, () => {})({ type: "hush.now", params: {} });
  shop.behave = () => ({ id: "hush" });
  await call(900);
  shop.behave = () => Promise.reject(new Error("hush"));
  await call(900);
  shop.behave = () => firewall.close();
  await expect(call(900)).rejects.toMatchObject({ code: "firewall_closed" });

  expect(
    spans().map(({ attributes, status }) => [
      attributes["sprag.status"] ?? attributes["error.type"],
      status.code === SpanStatusCode.ERROR,
    ]),
  ).toEqual([
    ["verified", false],
    ["pending", false],
    ["blocked", false],
    ["blocked", false],
    ["blocked", false],
    ["mismatch", true],
    ["unknown", true],
    ["firewall_closed", true],
  ]);
  const exported = JSON.stringify([
    spans().map(({ name, attributes, events, links, status }) => [name, attributes, events, links, status]),
    await metrics(),
  ]);
  expect(exported).not.toContain("hush");
  expect(exported).not.toContain(refund({ order: "hush", cents: 900 }).fingerprint);
});

test("authorize, and a hook's claim and settle, have spans too", async () => {
  const { firewall, refund, shop, spans } = await openInstrumented();
  await authorize(firewall, await evaluate(firewall, refund({ order: "A1", cents: 9000 })));
  const params = { order: "A2", cents: 900 };
  const { handoff } = await begin(firewall, { tool: "refund", effect: refund(params), args: params });
  await finish(firewall, handoff, { result: shop.apply(params) });
  expect(
    spans().map(({ attributes }) => `${attributes["sprag.step"]} ${attributes["sprag.status"]}`),
  ).toEqual(["authorize pending", "claim claimed", "settle verified"]);
});

test.each(["onStart", "onEnd"])("a processor that throws in %s changes no outcome", async (method) => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const broken = () => {
    throw new Error("Broken.");
  };
  const { refundOrder, shop } = await openInstrumented({}, [{ onStart() {}, onEnd() {}, [method]: broken }]);
  expect((await refundOrder({ orderId: "A1", cents: 900 })).status).toBe("verified");
  expect(shop.calls).toBe(1);
  expect(warn).toHaveBeenCalledWith("Telemetry for a call failed: Broken.", "SpragWarning");
});

test("it covers one firewall, once, until it is stopped", async () => {
  const { firewall, refundOrder, spans, stop, worker } = await openInstrumented();
  expect(() => instrument(firewall)).toThrow("instrumented already");
  expect(() => instrument(firewall, { tracerProvider: {} })).toThrow("TracerProvider");
  await (await worker()).refundOrder({ orderId: "A1", cents: 900 });
  stop();
  instrument(firewall);
  expect((await refundOrder({ orderId: "A2", cents: 900 })).status).toBe("verified");
  expect(spans()).toEqual([]);
});
