import { consoleHandler } from "sprag/console";
import { generateSigningKey, verifyAnswer } from "sprag/receipts";
import { expect, test } from "vitest";
import { HOUR } from "../support/shop.js";
import { all, open, sqlOn } from "../support/stores.js";
import { openDesk, refusal } from "./desk.js";
import { repairedRun } from "./repaired-run.js";

test("a stranger gets the page, which holds no data, and nothing else", async () => {
  const { handler, ask, ana } = await openDesk();
  const { id, digest } = await ask();
  const page = await handler(new Request("http://localhost/"));
  expect(page.status).toBe(200);
  expect(await page.text()).not.toContain(id);
  for (const path of ["pending", "summary", "keys", `requests/${id}`, "bundle?mission=default", "nothing"])
    expect((await handler(new Request(`http://localhost/api/${path}`))).status, path).toBe(401);
  const init = {
    method: "POST",
    body: JSON.stringify({ digest }),
    headers: { "content-type": "application/json" },
  };
  expect((await handler(new Request(`http://localhost/api/requests/${id}/approve`, init))).status).toBe(401);
  expect(await ana.pending()).toHaveLength(1);
});

test("a sign-in that throws lets nobody in, and its error is not shown", async () => {
  const authenticate = () => Promise.reject(new Error("password hunter2"));
  const { call } = await openDesk({ console: { authenticate } });
  const reply = await call("pending");
  expect(reply).toMatchObject(refusal(500, "internal"));
  expect(reply.body.message).not.toContain("hunter2");
});

test("pages admit only their own script and style, and cannot be framed", async () => {
  const { handler } = await openDesk();
  for (const path of ["/", "/verify.html"]) {
    const { headers } = await handler(new Request(`http://localhost${path}`));
    const policy = headers.get("content-security-policy");
    expect(policy).toMatch(/^default-src 'none'; script-src 'sha256-[^ ]+'; style-src 'sha256-[^ ]+';/);
    expect(policy).toContain("frame-ancestors 'none'");
    expect(policy).not.toMatch(/unsafe|\*|http/);
  }
  const { headers } = await handler(new Request("http://localhost/api/pending"));
  expect([headers.get("cache-control"), headers.get("x-content-type-options")]).toEqual([
    "no-store",
    "nosniff",
  ]);
});

test("a foreign Origin or Host is refused, whoever is signed in", async () => {
  const { call, ask, ana } = await openDesk();
  const { id, digest } = await ask();
  for (const origin of [
    "https://other.example",
    "null",
    "http://localhost:81",
    "http://localhost.other.example",
  ]) {
    expect(await call("pending", undefined, { origin })).toMatchObject(refusal(403, "foreign_origin"));
    expect(await call(`requests/${id}/approve`, { digest }, { origin })).toMatchObject({ status: 403 });
  }
  for (const url of ["http://other.example/api/pending", "http://localhost.other.example/"])
    expect(await call(url)).toMatchObject(refusal(403, "foreign_host"));
  expect(await ana.pending()).toHaveLength(1);
  expect(await call("pending", undefined, { origin: "http://localhost" })).toMatchObject({ status: 200 });
});

test("a host mounts it at its own site and path", async () => {
  const site = "https://admin.example";
  const { call, handler } = await openDesk({ console: { origins: [site], basePath: "/ops/approvals/" } });
  expect(await call(`${site}/ops/approvals/api/pending`, undefined, { origin: site })).toMatchObject({
    status: 200,
  });
  for (const path of ["/ops/approvals", "/ops/approvals/"])
    expect((await handler(new Request(site + path))).headers.get("content-type")).toMatch(/^text\/html/);
  expect(await call(`${site}/api/pending`)).toMatchObject(refusal(404, "not_found"));
  expect(await call("/ops/approvals/api/pending")).toMatchObject(refusal(403, "foreign_host"));
  const plain = { origin: "http://admin.example" };
  expect(await call(`${site}/ops/approvals/api/pending`, undefined, plain)).toMatchObject({ status: 403 });
});

test.each([
  [{}, "authenticate"],
  [{ authenticate() {}, origins: [] }, "origins"],
  [{ authenticate() {}, origins: ["admin.example"] }, "a scheme and a host"],
  [{ authenticate() {}, origins: ["https://admin.example/ops"] }, "no path"],
  [{ authenticate() {}, basePath: "/:any" }, "basePath"],
  [{ authenticate() {}, origin: "https://admin.example" }, "origins"],
])("the options %j are refused by name", async (options, text) => {
  const firewall = await open({ store: ":memory:" });
  expect(() => consoleHandler(firewall, options)).toThrow(text);
});

test("nothing of another scope is seen or answered", async () => {
  const { call, list, ask, refundOrder, shop, firewall } = await openDesk();
  const theirs = { scope: "other", mission: "theirs" };
  const other = { "x-scope": "other" };
  const [waiting, denied, granted] = [
    await ask("A1", theirs),
    await ask("A2", theirs),
    await ask("A3", theirs),
  ];
  const denial = await call(`requests/${denied.id}/deny`, { digest: denied.digest, reason: "No." }, other);
  const terms = { digest: granted.digest, forMs: HOUR, maxUses: 1 };
  const { grant } = (await call(`requests/${granted.id}/grant`, terms, other)).body;
  shop.behave = () => Promise.reject(new Error("Timed out."));
  const unknown = await refundOrder({ orderId: "B1", cents: 1 }, theirs);
  shop.behave = () => "Done.";
  const mismatch = await refundOrder({ orderId: "B2", cents: 1 }, theirs);
  const before = await all(firewall.history({ scope: "other" }));

  const lists = [
    "pending",
    "missions",
    "missions/recent",
    "timeline?mission=theirs",
    "unresolved",
    "mismatches",
  ];
  for (const path of [...lists, "denials", "grants"]) {
    expect(await list(path, other), path).not.toEqual([]);
    expect(await list(path), path).toEqual([]);
  }
  expect(await call("proof?mission=theirs", undefined, other)).toMatchObject({ status: 200 });
  for (const [path, body] of [
    [`requests/${waiting.id}`],
    ["proof?mission=theirs"],
    [`requests/${waiting.id}/approve`, { digest: waiting.digest }],
    [`requests/${waiting.id}/deny`, { digest: waiting.digest, reason: "No." }],
    [`requests/${waiting.id}/grant`, { ...terms, digest: waiting.digest }],
    [`attempts/${unknown.attemptId}/resolve`, { applied: true }],
    [`attempts/${mismatch.attemptId}/review`, { note: "Seen." }],
    [`denials/${denial.body.id}/lift`, {}],
    [`grants/${grant.id}/revoke`, {}],
  ])
    expect(await call(path, body), path).toMatchObject(refusal(404, "not_found"));
  expect((await call("bundle?mission=theirs")).status).toBe(404);
  expect(await call("pending?scope=other")).toMatchObject(refusal(403, "foreign_scope"));
  expect(await all(firewall.history({ scope: "other" }))).toEqual(before);
});

test("a root that the console was given shows no lines to another scope", async () => {
  const { firewall } = await openDesk();
  const { runs, repaired } = await repairedRun(firewall, "other");
  const diffFor = (scope) =>
    consoleHandler(firewall, { authenticate: () => ({ owner: "ana", scope }), roots: [runs] })(
      new Request(`http://localhost/api/runs/${repaired.id}/diff`),
    );
  expect(await (await diffFor("other")).json()).toMatchObject([{ path: "notes.md", kind: "modified" }]);
  expect((await diffFor("default")).status).toBe(404);
});

test("a body that is too large, or is not what the route takes, answers nothing", async () => {
  const { call, ask, ana } = await openDesk();
  const { id, digest } = await ask();
  const deny = (body, headers?) => call(`requests/${id}/deny`, body, headers);
  const reason = "No.";
  expect(await deny({ digest, reason: "x".repeat(70_000) })).toMatchObject(refusal(413, "body_too_large"));
  expect(await deny({ digest, reason }, { "content-type": "text/plain" })).toMatchObject(
    refusal(415, "not_json"),
  );
  for (const text of ["", "{", `{"cover":${"[".repeat(20_000)}${"]".repeat(20_000)}}`])
    expect(await deny(text)).toMatchObject(refusal(400, "not_json"));
  for (const body of [
    [],
    { digest },
    { digest, reason: " " },
    { digest, reason, owner: "ben" },
    { digest, reason, cover: {} },
  ])
    expect(await deny(body), JSON.stringify(body)).toMatchObject(refusal(400, "invalid_argument"));
  for (const path of ["pending?from=x", "limits?from=x", "runs?from=x", "proof", "timeline?mission=%00"])
    expect(await call(path), path).toMatchObject(refusal(400, "invalid_argument"));
  expect(await ana.pending()).toHaveLength(1);
});

const keyPair = () => {
  const key = generateSigningKey();
  return { key, publicKey: { ...key, d: undefined } };
};

test("with signed owners it signs with the owner's key, and shows no request that was rewritten", async () => {
  const [ana, ben] = [keyPair(), keyPair()];
  const owners = { ana: ana.publicKey, ben: ben.publicKey };
  const keys = { ana: ana.key, ben: ana.key };
  const authenticate = ({ headers }) => ({
    owner: headers.get("x-owner"),
    key: keys[headers.get("x-owner")],
  });
  const { call, list, ask, ledger, refundOrder } = await openDesk({ owners, console: { authenticate } });
  const { id, digest } = await ask();
  for (const name of ["ben", "eve"]) {
    const reply = await call(`requests/${id}/approve`, { digest }, { "x-owner": name });
    expect(reply).toMatchObject(refusal(403, "owner_unverified"));
  }
  const { approvals } = (await call(`requests/${id}/approve`, { digest })).body;
  expect(await verifyAnswer(approvals[0].signed, { owners })).toMatchObject({ owner: "ana", digest });
  expect(await refundOrder({ orderId: "A1", cents: 9000 })).toMatchObject({ status: "verified" });

  const rewritten = await ask("A2");
  await sqlOn(ledger.store, `update requests set body = replace(body, '"cents":9000', '"cents":9')`);
  expect(await list("pending")).toEqual([]);
  expect(await call(`requests/${rewritten.id}`)).toMatchObject({ status: 404 });
});
