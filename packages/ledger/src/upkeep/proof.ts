import { errorText, Frontier, sha256Hex } from "@sprag/core";
import { KEYS, type Tables } from "../schema.js";
import { TILE_LEVEL } from "../tables/tree.js";
import { type Evidence, type Faults, fieldsOf, inScope, isEvent, publicKeysIn } from "./evidence.js";
import { rowsOf } from "./rows.js";

/** Each scope's events count from 1 with no gap, and can be read. */
export async function* checkHistory({ db }: Evidence): Faults {
  let last: { scope: string; seq: number } | undefined;
  for await (const event of rowsOf(
    db.selectFrom("events").select(["scope", "seq", "body", "erased_by"]),
    KEYS.events,
  )) {
    const { scope, seq, body } = event;
    const due = last?.scope === scope ? last.seq + 1 : 1;
    if (seq !== due) yield inScope(scope, `history has the event ${seq} where ${due} should be`);
    const { type, erased } = fieldsOf(body);
    if (typeof type !== "string") yield inScope(scope, `the event ${seq} cannot be read`);
    else if ((erased === true) !== (event.erased_by !== null))
      yield inScope(scope, `the event ${seq} was changed, and not by an erasure`);
    last = event;
  }
}

/** Settlements and receipts pair off, and each pair tells the same story. */
export async function* checkSettlements({ db }: Evidence): Faults {
  const settlements = db
    .selectFrom("events as e")
    .leftJoin("receipts as r", (join) => join.onRef("r.scope", "=", "e.scope").onRef("r.seq", "=", "e.seq"))
    .select(["e.scope", "e.seq", "e.body", "r.payload", "r.erased_by"])
    .where(isEvent("settled"));
  for await (const { scope, seq, body, payload, erased_by } of rowsOf(settlements, ["e.scope", "e.seq"])) {
    const [event, claims] = [fieldsOf(body), fieldsOf(payload)];
    if (payload === null) yield inScope(scope, `the settlement at ${seq} has no receipt`);
    else if (
      erased_by === null
        ? event.attemptId !== claims.attemptId || event.status !== claims.status
        : !event.erased
    )
      yield inScope(scope, `the settlement at ${seq} and its receipt disagree`);
  }

  const strays = db
    .selectFrom("receipts as r")
    .leftJoin("events as e", (join) =>
      join.onRef("r.scope", "=", "e.scope").onRef("r.seq", "=", "e.seq").on(isEvent("settled")),
    )
    .select(["r.scope", "r.seq"])
    .where("e.seq", "is", null);
  for await (const { scope, seq } of rowsOf(strays, ["r.scope", "r.seq"]))
    yield inScope(scope, `the receipt at ${seq} has no settlement`);
}

/** Each mission's receipts follow one another, and each that is signed verifies. */
export async function* checkChains({ db, ledgerId, verify }: Evidence): Faults {
  const keys = await publicKeysIn(db);
  let last: Tables["receipts"] | undefined;
  for await (const receipt of rowsOf(db.selectFrom("receipts").selectAll(), ["mission", "scope", "number"])) {
    const { scope, mission, number, hash, payload, kid, signature } = receipt;
    const fault = (what: string) =>
      inScope(scope, `receipt ${number} of the mission ${JSON.stringify(mission)} ${what}`);
    const previous = last?.scope === scope && last.mission === mission ? last : undefined;
    const claims = fieldsOf(payload);
    last = receipt;

    const follows = number === (previous?.number ?? 0) + 1;
    if (receipt.erased_by !== null && follows) continue;
    if (hash !== sha256Hex(payload)) yield fault("does not match its hash");
    if (
      claims.ledger !== ledgerId ||
      claims.scope !== scope ||
      claims.mission !== mission ||
      claims.seq !== number
    )
      yield fault("belongs elsewhere");
    if (!follows || claims.prev !== (previous?.hash ?? null))
      yield fault("does not follow the one before it");
    // One that an owner's process settled is signed when a process with a key first reads it.
    if (kid === null && signature === null) continue;
    try {
      await verify({ payload, kid: kid ?? "", signature: signature ?? "" }, keys);
    } catch (error) {
      yield `${fault("does not verify")} ${errorText(error)}`;
    }
  }
}

/** The stored Merkle tree has every node as far as it goes, and each is what the receipts give. */
export async function* checkTree({ db }: Evidence): Faults {
  const trees = db
    .selectFrom("tree_nodes")
    .select(["scope", db.fn.max("seq").as("end"), db.fn.countAll<number>().as("count")])
    .groupBy("scope");
  for (const { scope, end, count } of await trees.execute()) {
    const frontier = new Frontier();
    const leaves = db
      .selectFrom("receipts")
      .select(["seq", "hash"])
      .where("scope", "=", scope)
      .where("seq", "<=", end);
    let due = 0;
    for await (const leaf of rowsOf(leaves, ["seq"])) {
      for (const { level, position, hash } of frontier.add(leaf.hash).slice(TILE_LEVEL)) {
        const node = await db
          .selectFrom("tree_nodes")
          .select(["hash", "seq"])
          .where((eb) => eb.and({ scope, level, position }))
          .executeTakeFirst();
        if (node?.hash !== hash || node.seq !== leaf.seq)
          yield inScope(scope, `the Merkle tree and the receipts up to ${leaf.seq} disagree`);
        due++;
      }
    }
    if (count > due) yield inScope(scope, "the Merkle tree covers receipts that are gone");
  }
}
