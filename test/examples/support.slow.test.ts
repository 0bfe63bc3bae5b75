import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { all, open, scratchFolder } from "../support/stores.js";
import { rowsOf, runExampleFromSource } from "./example.js";

test("the shop does only what the right people approved, once, and the chat is told", async () => {
  const folder = scratchFolder();
  const output = await runExampleFromSource("support", [folder]);
  expect(rowsOf(join(folder, "shop.db"), "SELECT * FROM entries")).toEqual([
    ["address", "A1", "12 Elm St, Portland, Oregon"],
    ["refund", "A1", 40_000],
    ["charge", "C3", 6000],
  ]);
  expect(output).toMatch(
    /sprag status\nunconsumed .*Charge \$60 on order C3.*\nexpired .*Refund \$300 on order B2/s,
  );
  const chat = readFileSync(join(folder, "chat-1.json"), "utf8");
  expect(chat.match(/Any news|as soon as they answer|refunded \$400/g)).toEqual([
    "Any news",
    "as soon as they answer",
    "refunded $400",
  ]);

  // This process has no policy, and the real clock.
  const firewall = await open({ store: join(folder, "sprag.db") });
  expect((await firewall.attention()).map(({ kind }) => kind)).toEqual(["unconsumed", "expired"]);
  const events = await all(firewall.history({ mission: "chat-1" }));
  const answers = events.filter(({ type }) =>
    ["declined", "approved", "escalated", "amended"].includes(type),
  );
  expect(answers.map(({ type, owner, to }) => `${type} ${owner ?? to}`)).toEqual([
    "declined carl",
    "declined carl",
    "approved carl",
    "escalated lena",
    "approved lena",
    "amended lena",
  ]);
});
