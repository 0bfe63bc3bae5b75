import type { Transaction } from "@sprag/ledger";
import { type Portfolio, portfolioOf } from "../portfolio/view.js";

/** The scope's resources now, without the obligations, of which there may be thousands. */
export type Capacity = Pick<Portfolio, "resources" | "capacityVersion">;

export async function capacityOf(tx: Transaction): Promise<Capacity> {
  const { resources, capacityVersion } = await portfolioOf(tx);
  return { resources, capacityVersion };
}
