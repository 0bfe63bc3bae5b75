import { createPublicKey, verify } from "node:crypto";
import { OWNERS } from "../catalogue.js";
import type { World } from "../world.js";
import { claimsOf } from "./chains.js";

function isSignedBy(owner: string, token: string): boolean {
  const [header, payload, signature] = token.split(".");
  const key = createPublicKey({ key: OWNERS[owner], format: "jwk" });
  return verify(null, Buffer.from(`${header}.${payload}`), key, Buffer.from(signature, "base64url"));
}

/** Where owners sign, a claim on their word carries each one's signature of that very approval or grant. */
export function checkSigned(world: World, { attemptId, scope, authority, answers = [] }): void {
  if (authority.kind !== "answer" && authority.kind !== "grant") return;
  const named =
    authority.kind === "answer"
      ? { action: "approve", scope, requestId: authority.requestId, digest: authority.digest }
      : { action: "grant", scope, grantId: authority.grantId };
  const fitting = answers.filter((token) =>
    Object.entries(named).every(([name, value]) => claimsOf(token)[name] === value),
  );
  const signed = (authority.owners ?? [authority.owner]).every((owner) =>
    fitting.some((token) => isSignedBy(owner, token)),
  );
  world.check(signed, "signature", `${attemptId} ran on ${JSON.stringify(authority)}, which no owner signed`);
  world.count(`reached.signed_${authority.kind}`);
}

/** Where owners sign, so does whoever ends a request. */
export function checkSignedAnswer(world: World, { type, owner, signed, requestId }): void {
  const action = { declined: "decline", amended: "amend" }[type];
  if (!action) return;
  const claims = signed && isSignedBy(owner, signed) && claimsOf(signed);
  const fits = claims?.action === action && claims.requestId === requestId;
  world.check(fits, "signature", `${requestId} was ${type} without the signature of ${owner}`);
  world.count(`reached.signed_${action}`);
}
