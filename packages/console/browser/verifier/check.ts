import { type Findings, verifyEvidence } from "@sprag/receipts";

export interface Inputs {
  readonly evidence?: Blob;
  readonly keys?: Blob;
  readonly owners?: Blob;
}

export type Verdict =
  | { readonly state: "checking"; readonly receipts: number }
  | { readonly state: "genuine"; readonly findings: Findings }
  | { readonly state: "refused"; readonly message: string; readonly code?: string };

const MAX_KEY_BYTES = 1024 * 1024;

/** What a file holds, as far as its start shows. */
async function kindOf(file: Blob): Promise<"keys" | "evidence" | undefined> {
  const start = await file.slice(0, 4096).text();
  if (/eyJ[\w-]+\.eyJ/.test(start)) return "evidence";
  return /"kty"\s*:/.test(start) ? "keys" : undefined;
}

/** A file in the wrong slot would otherwise be refused in a parser's words. */
async function checkSlots(evidence: Blob, keys: Blob, owners: Blob | undefined): Promise<void> {
  const [first, second, third] = await Promise.all([
    kindOf(evidence),
    kindOf(keys),
    owners && kindOf(owners),
  ]);
  if (first === "keys" && second === "evidence")
    throw new Error(
      "The two files are swapped. The bundle goes under “Receipt or bundle”, and the keys under “Public keys”.",
    );
  if (first === "keys") throw new Error("“Receipt or bundle” was given keys. Give it a receipt or a bundle.");
  if (second === "evidence" || third === "evidence")
    throw new Error(
      `“${second === "evidence" ? "Public keys" : "Owners' keys"}” was given a receipt or a bundle. Give it keys.`,
    );
}

/** Only the syntax is checked here. Verification checks the shape, and names what is wrong with it. */
async function keysIn<Keys>(file: Blob, label: string): Promise<Keys> {
  if (file.size > MAX_KEY_BYTES) throw new Error(`${label} are over 1 MiB. Is that the right file?`);
  try {
    return JSON.parse(await file.text());
  } catch (cause) {
    throw new Error(`${label} are not JSON in UTF-8, as Sprag exports them. Is that the right file?`, {
      cause,
    });
  }
}

/** Reports progress and then one verdict. After `signal` it stops, and says nothing more. */
export async function check(
  { evidence, keys, owners }: Inputs,
  signal: AbortSignal,
  report: (verdict: Verdict) => void,
): Promise<void> {
  if (!evidence || !keys) return;
  const tell = (verdict: Verdict) => signal.aborted || report(verdict);
  tell({ state: "checking", receipts: 0 });
  try {
    await checkSlots(evidence, keys, owners);
    const findings = await verifyEvidence(evidence.stream(), {
      keys: await keysIn(keys, "The keys"),
      owners: owners && (await keysIn(owners, "The owners' keys")),
      async onProgress({ receipts }) {
        tell({ state: "checking", receipts });
        await new Promise((painted) => setTimeout(painted));
        signal.throwIfAborted();
      },
    });
    tell({ state: "genuine", findings });
  } catch (error) {
    const { message, code } = error as Error & { code?: string };
    tell({ state: "refused", message, code });
  }
}
