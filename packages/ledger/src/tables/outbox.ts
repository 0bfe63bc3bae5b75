import { stored } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";

const rows = table("outbox");

const selectOfRun = rows.selecting(["run"], (query) => query.select(["due", "body"]).orderBy("place"));
const selectDue = rows.selecting(["root"], (query) => query.select("run").distinct().where("due", "=", 1));
const upsert = rows.upserting((conflict, p) =>
  conflict.doUpdateSet({ due: p.due, body: p.body }).where("outbox.due", "=", 1),
);

/** A run's deferred calls, in the order in which it deferred them. */
export async function ofRun<Call>(tx: Transaction, run: string): Promise<{ call: Call; due: boolean }[]> {
  return (await selectOfRun(tx, { run })).map(({ due, body }) => ({ call: stored(body), due: due === 1 }));
}

/** The ids of the runs of one root that have a call due. */
export async function runsDue(tx: Transaction, root: string): Promise<string[]> {
  return (await selectDue(tx, { root })).map(({ run }) => run);
}

/** Adds a call, or changes one that is still due. One that has its last outcome stays as it is. */
export async function save<Call extends { readonly index: number }>(
  tx: Transaction,
  { id, root }: { readonly id: string; readonly root: string },
  call: Call,
  due: boolean,
): Promise<void> {
  await upsert(tx, { run: id, place: call.index, root, due: Number(due), body: JSON.stringify(call) });
}

/** Puts what an erasure leaves of a call in its place. */
export async function replace(tx: Transaction, run: string, call: { readonly index: number }): Promise<void> {
  await rows.update(tx, { run, place: call.index }, { body: JSON.stringify(call) });
}
