import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { defineEffect, type Firewall, type GovernedTool, governed, openFirewall } from "sprag";
import { directory, jsonDocument, openRuns, type Runs, sqliteFile } from "sprag/runs";
import { z } from "zod";

export interface Studio {
  readonly firewall: Firewall;
  readonly runs: Runs<"workspace" | "db" | "memory">;
  readonly notify: GovernedTool<{ to: string; text: string }, void>;
  /** What has reached the outside world. */
  sent(): string[];
}

export function execSql(path: string, sql: string): void {
  const db = new Database(path);
  try {
    db.exec(sql);
  } finally {
    db.close();
  }
}

/** A small shop's site, price list and agent memory, under one contract. */
export async function openStudio(folder: string): Promise<Studio> {
  const project = join(folder, "project");
  mkdirSync(project);
  writeFileSync(join(project, "AGENTS.md"), "Never sell below cost.\n");
  const prices = join(folder, "prices.db");
  execSql(prices, "create table prices (item text primary key, cost integer, price integer)");

  const inbox = join(folder, "inbox.txt");
  const sent = (): string[] => (existsSync(inbox) ? readFileSync(inbox, "utf8").trimEnd().split("\n") : []);
  const message = defineEffect({
    type: "message.send",
    params: z.object({ to: z.string(), text: z.string() }),
    read: ({ to, text }) => ({ copies: sent().filter((line) => line === `${to}: ${text}`).length }),
    expect: (_, before) => ({ copies: before.copies + 1 }),
  });
  const firewall = await openFirewall({
    store: join(folder, "sprag.db"),
    effects: [message],
    policy: {
      rules: [
        { name: "tell-ops", effect: message, action: "allow", when: ({ params }) => params.to === "ops" },
      ],
    },
  });
  const notify = governed(
    firewall,
    { tool: "notify", effect: (args: { to: string; text: string }) => message(args) },
    (_, { params }) => appendFileSync(inbox, `${params.to}: ${params.text}\n`),
  );

  const runs = await openRuns(firewall, {
    root: join(folder, "state"),
    resources: {
      workspace: directory({ from: project }),
      db: sqliteFile({ from: prices }),
      memory: jsonDocument({ initial: { launched: [] } }),
    },
    tools: [notify],
    contract: {
      protectedPaths: ["AGENTS.md"],
      maxChangedFiles: 10,
      checks: [
        { name: "margins", sql: "select item, cost, price from prices where price < cost" },
        { name: "memory", schema: z.object({ launched: z.array(z.string()) }) },
        { name: "pages", command: "grep -q '^# ' *.md" },
      ],
    },
  });
  return { firewall, runs, notify, sent };
}
