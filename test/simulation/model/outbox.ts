import type { World } from "../world.js";
import { type Books, isOrderedAfresh, operationOf } from "./books.js";

/** A deferred call is claimed only as its run's promotion listed it, and again only if it is known to have failed. */
export function checkDeferred(world: World, books: Books, claim): void {
  const { attemptId, args, tool, effect } = claim;
  const name = args?.deferredAs;
  if (name === undefined) return;
  const must = (holds: unknown, fault: string) =>
    world.check(holds, "outbox", `${attemptId} makes the deferred call ${name}, ${fault}`);
  const [run, index] = name.split("/");
  const listed = books.promoted.get(run)?.[index];
  must(listed?.tool === tool && listed.fingerprint === effect.fingerprint, "which was not promoted");
  const earlier = books
    .unfailed()
    .find((one) => one.args?.deferredAs === name && !isOrderedAfresh(one, claim));
  must(!earlier, `as ${earlier?.attemptId} did`);
  world.count("reached.deferred_call");
  if (books.waiting.has(operationOf(claim))) world.count("reached.deferred_call_asked");
}
