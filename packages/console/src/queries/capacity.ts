import type { Portfolio } from "@sprag/kernel";
import type { Transaction } from "@sprag/ledger";
import { portfolioOf } from "@sprag/obligations";

/** The scope's resources now, without the obligations, of which there may be thousands. */
export type Capacity = Pick<Portfolio, "resources" | "capacityVersion">;

export async function capacityOf(tx: Transaction): Promise<Capacity> {
  const { resources, capacityVersion } = await portfolioOf(tx);
  return { resources, capacityVersion };
}
