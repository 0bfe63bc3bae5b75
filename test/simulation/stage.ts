import type { Firewall } from "sprag";
import type { Features } from "./features.js";
import type { drawTemper, Intent } from "./intents.js";
import type { Books } from "./model/books.js";
import type { Target } from "./target.js";
import type { World } from "./world.js";

/** All that the agents and owners of some scopes share. */
export interface Stage {
  readonly world: World;
  readonly target: Target;
  readonly features: Features;
  readonly scopes: readonly string[];
  readonly missions: readonly string[];
  /** An amendment adds to them. */
  readonly intents: Intent[];
  readonly temper: ReturnType<typeof drawTemper>;
  /** Every request and receipt that a caller or an owner was given. */
  readonly requests: { scope: string; id: string; digest: string }[];
  readonly receipts: Set<string>;
  /** Someone was told of `what`, so the ledger's durable events must show it. */
  acknowledged(scope: string, what: string, isKept: (books: Books) => unknown): void;
}

/** A process, as seen from a point at which it can be paused or killed. */
export interface Steps {
  readonly name: string;
  step(where: string, ms?: number): Promise<void>;
}

/** A process with its firewall open. */
export interface Host {
  readonly process: Steps;
  readonly firewall: Firewall;
}
