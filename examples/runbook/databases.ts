// Real SQLite files, and the plain operations on them. Nothing here knows of Sprag.
import { createHash } from "node:crypto";
import { copyFileSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";

/** A database, its backup, or a trial restore of that backup. */
export type Copy = "live" | "backup" | "restored";

export class Databases {
  constructor(private readonly folder: string) {}

  file(name: string, copy: Copy): string {
    return join(this.folder, `${name}.${copy}.db`);
  }

  create(name: string, customers: number): void {
    const db = new Database(this.file(name, "live"));
    db.exec("CREATE TABLE customers (id INTEGER PRIMARY KEY, email TEXT NOT NULL)");
    const insert = db.prepare("INSERT INTO customers (email) VALUES (?)");
    db.transaction(() => {
      for (let id = 1; id <= customers; id++) insert.run(`customer-${id}@${name}.example`);
    })();
    db.close();
  }

  backUp(name: string): void {
    const db = new Database(this.file(name, "live"), { readonly: true });
    try {
      rmSync(this.file(name, "backup"), { force: true });
      db.prepare("VACUUM INTO ?").run(this.file(name, "backup"));
    } finally {
      db.close();
    }
  }

  restoreOnTrial(name: string): void {
    copyFileSync(this.file(name, "backup"), this.file(name, "restored"));
  }

  drop(name: string): void {
    rmSync(this.file(name, "live"));
  }

  /** What a copy holds: `"absent"`, `"corrupt"`, or the count and digest of its rows. */
  contents(name: string, copy: Copy): string {
    if (!existsSync(this.file(name, copy))) return "absent";
    const db = new Database(this.file(name, copy), { readonly: true });
    try {
      if (db.pragma("integrity_check", { simple: true }) !== "ok") return "corrupt";
      const rows = db.prepare("SELECT * FROM customers ORDER BY id").all();
      return `${rows.length} rows #${createHash("sha256").update(JSON.stringify(rows)).digest("hex")}`;
    } catch (error) {
      if (error instanceof Database.SqliteError && /CORRUPT|NOTADB/.test(error.code)) return "corrupt";
      throw error;
    } finally {
      db.close();
    }
  }
}
