import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  realpathSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";

/** The one folder that is made for a ledger. Any other that is missing is a mistyped path, or a disk that is not mounted. */
const SPRAG_FOLDER = ".sprag";

/**
 * Makes a folder for its user alone, unless it exists. It gets a `.gitignore` of `*` if it is new, empty or named
 * `.sprag`, since it will hold a signing key. A folder with somebody's own files in it does not.
 */
export function makePrivateFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const names = readdirSync(folder);
  if (names.length === 0 || (basename(folder) === SPRAG_FOLDER && !names.includes(".gitignore")))
    writeFileSync(join(folder, ".gitignore"), "*\n");
}

/** Whether a ledger at this path has a folder, or would be given one. */
export function hasLedgerFolder(path: string): boolean {
  const folder = dirname(path);
  return existsSync(basename(folder) === SPRAG_FOLDER ? dirname(folder) : folder);
}

/** Makes an empty file for its user alone, unless there is one. SQLite gives its `-wal` and `-shm` the same mode. */
export function createLedgerFile(path: string): void {
  // Closing a file that this process has open as a ledger would drop its locks on it.
  if (existsSync(path)) return;
  if (basename(dirname(path)) === SPRAG_FOLDER && hasLedgerFolder(path)) makePrivateFolder(dirname(path));
  closeSync(openSync(path, "a", 0o600));
}

/**
 * Watches the files of an open database. The function that it returns names one that has been deleted or replaced.
 * SQLite would go on writing to that file, where no other process can see it.
 */
export function watchFiles(path: string): () => string | undefined {
  const real = realpathSync(path);
  // The companions are noted at the first check that finds them, by when this connection has them open.
  const [file, log, index]: [Watched, Watched, Watched] = [
    { name: path, inode: inodeOf(path) },
    { name: `${real}-wal` },
    { name: `${real}-shm` },
  ];
  /** When the folder last changed, if the log has been found in place since. */
  let checkedAt: number | undefined;
  return () => {
    // Once a file's times have been read, Linux stores new ones at its next sync, which takes a tenth of a call. So
    // the log is looked at only if its folder may have changed.
    const changedAt = statSync(dirname(real), { throwIfNoEntry: false })?.ctimeMs;
    const isSameFolder = changedAt !== undefined && changedAt === checkedAt;
    const hasSettled = changedAt !== undefined && Date.now() - changedAt > COARSEST_TIME_MS;
    const replaced = (isSameFolder ? [file, index] : [file, log, index]).find(isReplaced);
    if (!replaced && hasSettled) checkedAt = changedAt;
    return replaced?.name;
  };
}

/** Two changes of a folder within this time may leave it with the same date. */
const COARSEST_TIME_MS = 2000;

interface Watched {
  readonly name: string;
  inode?: bigint;
}

function isReplaced(file: Watched): boolean {
  const inode = inodeOf(file.name);
  file.inode ??= inode;
  return inode !== file.inode;
}

/** The system gives no other file this number while the first is open. */
function inodeOf(path: string): bigint | undefined {
  return statSync(path, { bigint: true, throwIfNoEntry: false })?.ino;
}
