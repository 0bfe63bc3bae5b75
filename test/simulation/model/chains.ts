import { createHash, createPublicKey, verify } from "node:crypto";

const decoded = (part: string) => Buffer.from(part, "base64url");

export function claimsOf(receipt: string) {
  return JSON.parse(decoded(receipt.split(".")[1]).toString());
}

export function hashOf(receipt: string): string {
  return createHash("sha256")
    .update(decoded(receipt.split(".")[1]))
    .digest("hex");
}

/** Makes a check of one scope's receipts against its settlements, on `node:crypto` alone. It returns the first fault. */
export function chainChecker({ kty, crv, x }: { kty: string; crv: string; x: string }) {
  const key = createPublicKey({ key: { kty, crv, x }, format: "jwk" });

  /** Where a receipt was erased, it is given what a bundle has in its place. */
  return (receipts: readonly (string | Record<string, unknown>)[], settlements): string | undefined => {
    if (receipts.length !== settlements.length)
      return `${settlements.length} settlements have ${receipts.length} receipts`;
    const heads = new Map<string, { seq: number; hash: string }>();
    const latest = new Map<string, string>();
    for (const [index, receipt] of receipts.entries()) {
      if (typeof receipt !== "string") {
        const { mission, status, attemptId } = settlements[index];
        const seq = (heads.get(mission)?.seq ?? 0) + 1;
        if (receipt.mission !== mission || receipt.status !== status || receipt.number !== seq)
          return `erased receipt ${seq} of ${mission} is not its settlement's`;
        heads.set(mission, { seq, hash: receipt.hash });
        latest.set(attemptId, receipt.hash);
        continue;
      }
      const [header, payload, signature] = receipt.split(".");
      const claims = claimsOf(receipt);
      const name = `receipt ${claims.seq} of ${claims.mission}`;
      if (!verify(null, Buffer.from(`${header}.${payload}`), key, decoded(signature)))
        return `${name} has a bad signature`;
      const wrong = Object.keys(settlements[index]).find(
        (field) => claims[field] !== settlements[index][field],
      );
      if (wrong) return `${name} has another ${wrong} than its settlement`;
      const head = heads.get(claims.mission);
      if (claims.seq !== (head?.seq ?? 0) + 1 || claims.prev !== (head?.hash ?? null))
        return `${name} forks or skips its chain`;
      if (claims.supersedes !== latest.get(claims.attemptId)) return `${name} supersedes the wrong receipt`;
      const hash = hashOf(receipt);
      heads.set(claims.mission, { seq: claims.seq, hash });
      latest.set(claims.attemptId, hash);
    }
    return undefined;
  };
}
