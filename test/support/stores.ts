import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openFirewall } from "sprag";
import { generateSigningKey } from "sprag/receipts";
import { onTestFinished } from "vitest";

/** An empty folder that is removed when the test ends. */
export function scratchFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "sprag-test-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** The `store` and `signingKey` of a new, empty ledger. Any number of firewalls and processes may open it. */
export async function freshStore() {
  return { store: join(scratchFolder(), "sprag.db"), signingKey: generateSigningKey() };
}

/** Opens a firewall that is closed when the test ends. Unless `store` is given, it has a ledger of its own. */
export async function open(options = {}) {
  const firewall = await openFirewall({ ...(options.store ? {} : await freshStore()), ...options });
  onTestFinished(() => firewall.close());
  return firewall;
}

export async function all(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}
