import { createHash, createPublicKey, verify } from "node:crypto";

const decoded = (part: string) => Buffer.from(part, "base64url");

export function claimsOf(receipt: string) {
  return JSON.parse(decoded(receipt.split(".")[1]).toString());
}

/** Makes a check of one scope's receipts against its settlements, on `node:crypto` alone. It returns the first fault. */
export function chainChecker({ kty, crv, x }: { kty: string; crv: string; x: string }) {
  const key = createPublicKey({ key: { kty, crv, x }, format: "jwk" });

  return (receipts: readonly string[], settlements): string | undefined => {
    if (receipts.length !== settlements.length)
      return `${settlements.length} settlements have ${receipts.length} receipts`;
    const heads = new Map<string, { seq: number; hash: string }>();
    const latest = new Map<string, string>();
    for (const [index, receipt] of receipts.entries()) {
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
      const hash = createHash("sha256").update(decoded(payload)).digest("hex");
      heads.set(claims.mission, { seq: claims.seq, hash });
      latest.set(claims.attemptId, hash);
    }
    return undefined;
  };
}
