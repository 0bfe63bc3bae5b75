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

/** Only the syntax is checked here. Verification checks the shape, and names what is wrong with it. */
async function keysIn<Keys>(file: Blob, label: string): Promise<Keys> {
  if (file.size > MAX_KEY_BYTES) throw new Error(`${label} are over 1 MiB. Is that the right file?`);
  try {
    return JSON.parse(await file.text());
  } catch (error) {
    throw new Error(`${label} are not JSON in UTF-8, as Sprag exports them: ${(error as Error).message}`);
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
