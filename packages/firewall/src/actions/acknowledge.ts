import { marks } from "@sprag/ledger";
import { unacknowledged } from "../call/decision.js";
import type { Acting } from "../engine/extensions.js";

/** Gives the names of what had blocked since the mission's last acknowledgement. With none, it records nothing. */
export async function acknowledge({ tx, owners, owner, sign }: Acting, mission: string): Promise<string[]> {
  const names = await unacknowledged(tx, owners, mission);
  if (names.length === 0) return names;
  const signed = sign({ action: "acknowledge", seq: tx.nextSeq, mission });
  await marks.append(tx, ["acknowledged", mission], mission, { type: "acknowledged", owner, signed });
  return names;
}
