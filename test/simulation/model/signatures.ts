import { createPublicKey, verify } from "node:crypto";
import { OWNER, OWNERS } from "../catalogue.js";
import type { World } from "../world.js";
import { claimsOf } from "./chains.js";

const OWNERS_KEY = createPublicKey({ key: OWNERS[OWNER], format: "jwk" });

function isOwners(token: string): boolean {
  const [header, payload, signature] = token.split(".");
  return verify(null, Buffer.from(`${header}.${payload}`), OWNERS_KEY, Buffer.from(signature, "base64url"));
}

/** Where owners sign, a claim on an owner's word carries the signature of that very approval or grant. */
export function checkSigned(world: World, { attemptId, scope, authority, answers = [] }): void {
  if (authority.kind !== "answer" && authority.kind !== "grant") return;
  const named =
    authority.kind === "answer"
      ? { action: "approve", scope, requestId: authority.requestId, digest: authority.digest }
      : { action: "grant", scope, grantId: authority.grantId };
  const signed = answers.some(
    (token) =>
      isOwners(token) && Object.entries(named).every(([name, value]) => claimsOf(token)[name] === value),
  );
  world.check(signed, "signature", `${attemptId} ran on ${JSON.stringify(authority)}, which no owner signed`);
  world.count(`reached.signed_${authority.kind}`);
}
