import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { codeOf } from "../../system/disk.js";

/** The process has ended, or is another user's. */
const OUT_OF_SIGHT: readonly unknown[] = ["ENOENT", "ESRCH", "EINVAL", "EACCES", "EPERM"];
const MAX_ROUNDS = 10;

function seen<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (OUT_OF_SIGHT.includes(codeOf(error))) return undefined;
    throw error;
  }
}

function holds(pid: string, name: string): boolean {
  const at = (part: string) => `/proc/${pid}/${part}`;
  const descriptors = seen(() => readdirSync(at("fd"))) ?? [];
  const links = ["cwd", "root", ...descriptors.map((number) => `fd/${number}`)];
  return (
    links.some((link) => seen(() => readlinkSync(at(link)))?.includes(name)) ||
    ["maps", "mountinfo"].some((table) => seen(() => readFileSync(at(table)))?.includes(name))
  );
}

/**
 * Whether any process could still write beneath the folder with this unique name, although its old path is gone: it
 * works there, or has a part of it open, mapped or mounted. Linux only.
 */
export function isHeld(name: string): boolean {
  const asked = new Set<string>();
  // A holder may hand over to a child and end while the others are looked at.
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const fresh = readdirSync("/proc").filter((pid) => /^\d+$/.test(pid) && !asked.has(pid));
    if (fresh.length === 0) return false;
    if (fresh.some((pid) => holds(pid, name))) return true;
    for (const pid of fresh) asked.add(pid);
  }
  return true;
}
