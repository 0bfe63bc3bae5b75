import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { BIN } from "../cli/command.js";
import { bundled } from "../support/bundle.js";
import { DAY, gate } from "../support/shop.js";
import { openDesk } from "./delivery.js";

const program = bundled("examples/slack/main.ts");

function start(path, args = [], env = {}) {
  const child = spawn(process.execPath, [path, ...args], { env });
  onTestFinished(() => child.kill("SIGKILL"));
  const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]).then(
    ([stdout, stderr, [code]]) => ({ code, stdout, stderr }),
  );
  return { child, ended };
}

async function openCommand() {
  let aheadMs = 0;
  const desk = await openDesk({ now: () => Date.now() + aheadMs });
  const { url, secret } = desk.endpoint.target;
  const notify = (args = [], env = { SPRAG_WEBHOOK_SECRET: secret }) =>
    start(BIN, ["notify", "--store", desk.ledger.store, "--url", url, ...args], env);
  return { ...desk, notify, skip: (ms) => (aheadMs += ms) };
}

test("a post that is cut by kill -9 is made again when its lease ends, under the same id", async () => {
  const { ask, endpoint, notify, sender, skip } = await openCommand();
  await ask("A1");
  const { child, ended } = notify();
  endpoint.answer = () => {
    child.kill("SIGKILL");
    return gate().promise;
  };
  expect((await ended).code).toBe(null);
  endpoint.answer = () => 200;
  skip(DAY);
  expect(await sender.deliver()).toMatchObject([{ tries: 2, delivered: true }]);
  expect(endpoint.ids()).toEqual([endpoint.ids()[0], endpoint.ids()[0]]);
});

test("SIGTERM lets the post finish, and exits 0", async () => {
  const { ask, endpoint, notify } = await openCommand();
  const { request } = await ask("A1");
  const { child, ended } = notify();
  endpoint.answer = () => {
    child.kill("SIGTERM");
    return 200;
  };
  const { code, stdout, stderr } = await ended;
  expect({ code, stdout }).toEqual({ code: 0, stdout: `Delivered ${request.id}.\n` });
  expect(stderr).not.toContain("private-path");
});

test("--once exits 1 when a post fails, and 2 with no secret", async () => {
  const { ask, endpoint, notify } = await openCommand();
  await ask("A1");
  endpoint.answer = () => 500;
  const { code, stdout } = await notify(["--once", "--json"]).ended;
  expect([code, JSON.parse(stdout)]).toMatchObject([1, { delivered: false, status: 500 }]);
  expect(await notify(["--once"], {}).ended).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("Set SPRAG_WEBHOOK_SECRET"),
  });
});

test("the Slack example shows one message through an outage, pings nobody, and refunds once", async () => {
  const { code, stdout, stderr } = await start(program("main")).ended;
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(stdout).toContain("<!channel>");
  expect(stdout).toContain("\\u202e");
  expect(stdout).toContain("Messages: 1. Pings and links: 0. Refunds: 1.");
  expect(stdout).toContain(
    "ana approved it: Refund $90.00 on order A1\n  | Its call ended verified: Refund $90.00",
  );
});
