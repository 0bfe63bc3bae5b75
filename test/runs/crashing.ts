import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { defineEffect, governed, openFirewall } from "sprag";
import { openLedger } from "sprag/ledger";
import { directory, httpObject, jsonDocument, openRuns, sqliteFile } from "sprag/runs";
import { z } from "zod";

/** A root with all four resources. `step` is called at every point at which a process could usefully die. */
export async function openCrashing({ folder, store, signingKey, url, now }, step = (_name) => {}) {
  const inbox = join(folder, "inbox");
  const sent = () => (existsSync(inbox) ? readFileSync(inbox, "utf8").trim().split("\n") : []);
  const params = z.object({ text: z.string() });
  const blind = defineEffect({ type: "blind", params });
  const seen = defineEffect({
    type: "seen",
    params,
    read: ({ text }) => sent().includes(text),
    expect: () => true,
  });

  const ledger = await openLedger(store);
  const firewall = await openFirewall({
    store: ledger,
    signingKey,
    now,
    effects: [blind, seen],
    policy: { default: "allow" },
  });
  const write = ledger.write.bind(ledger);
  ledger.write = async (scope, work, ...rest) => {
    const inside = async (...args) => {
      const result = await work(...args);
      step("before a commit");
      return result;
    };
    const result = await write(scope, inside, ...rest);
    step("after a commit");
    return result;
  };
  const watched =
    (name, work) =>
    async (...args) => {
      const result = await work(...args);
      step(name);
      return result;
    };

  const tools = [blind, seen].map((effect) =>
    governed(
      firewall,
      { tool: effect.type, effect: (args) => effect(args) },
      watched("sent", ({ text }) => appendFileSync(inbox, `${text}\n`)),
    ),
  );
  const flags = httpObject({ url });
  const providers = {
    workspace: directory(),
    db: sqliteFile(),
    memory: jsonDocument(),
    flags: { ...flags, remote: { ...flags.remote, push: watched("pushed", flags.remote.push) } },
  };
  const runs = await openRuns(firewall, {
    root: join(folder, "state"),
    resources: Object.fromEntries(
      Object.entries(providers).map(([name, it]) => [
        name,
        { ...it, seal: watched(`sealed ${name}`, it.seal) },
      ]),
    ),
    tools,
    contract: { checks: [{ name: "passes", run: watched("checked", () => true) }] },
  });
  return { firewall, runs, sent, close: () => ledger.close() };
}

export function changeAll({ paths, defer }) {
  writeFileSync(join(paths.workspace, "file"), "new");
  new Database(paths.db).exec("create table new (v)").close();
  writeFileSync(paths.memory, '"new"');
  writeFileSync(paths.flags, "new");
  for (const tool of ["blind", "seen"]) defer(tool, { text: tool });
}
