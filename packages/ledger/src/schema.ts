/**
 * The tables as queries see them. Every `body` is JSON text, and every `seq` is a place in the scope's
 * history. `migrations/` says what each table is for.
 */
export interface Tables {
  sprag_migration: { name: string };
  ledger: { id: string; policy_version: number; secret_key_id: string | null; moved: string | null };
  signing_keys: { kid: string; body: string };
  events: {
    scope: string;
    seq: number;
    at: number;
    mission: string | null;
    body: string;
    erased_by: number | null;
  };
  attempts: {
    scope: string;
    id: string;
    mission: string;
    fingerprint: string;
    status: string;
    fence: number;
    worker: string;
    lease_until: number;
    claim_seq: number;
    settle_seq: number | null;
  };
  receipts: {
    scope: string;
    seq: number;
    mission: string;
    number: number;
    hash: string;
    payload: string;
    kid: string | null;
    signature: string | null;
    erased_by: number | null;
  };
  targets: { scope: string; name: string; version: number; claimed: number; acted: number; open: string };
  operations: { scope: string; mission: string; key: string; fingerprint: string; attempt_id: string | null };
  requests: {
    scope: string;
    id: string;
    seq: number;
    mission: string;
    fingerprint: string;
    status: string;
    body: string;
  };
  request_digests: { request_id: string; digest: string };
  denials: { scope: string; seq: number; id: string; request_id: string; lifted: number; body: string };
  denial_keys: { scope: string; mission: string; key: string; seq: number };
  grants: { scope: string; id: string; seq: number; ends_at: number; uses: number; body: string };
  limit_totals: { scope: string; name: string; key: string; total: number; since: number };
  limit_entries: { scope: string; name: string; key: string; at: number; attempt_id: string; amount: number };
  breakers: {
    scope: string;
    name: string;
    key: string;
    failures: number;
    failed_at: number;
    trial: string | null;
  };
  states: {
    scope: string;
    mission: string;
    name: string;
    key: string;
    attempt_id: string;
    at: number;
    derived_from: string;
    consumed_by: string | null;
    renewed_by: string | null;
  };
  blocks: {
    scope: string;
    mission: string;
    effect: string;
    code: string;
    name: string;
    total: number;
    streak: number;
    seq: number;
    missing: string;
  };
  closed_missions: { scope: string; mission: string };
  portfolios: { scope: string; version: number; capacity_version: number; resources: string; spent: string };
  obligations: {
    scope: string;
    id: string;
    status: string;
    class: string | null;
    measured_seq: number | null;
    body: string;
  };
  owner_sets: { seq: number; body: string };
  marks: { scope: string; subject: string; seq: number };
  tree_nodes: { scope: string; level: number; position: number; hash: string; seq: number };
  run_roots: { scope: string; id: string; body: string };
  runs: { scope: string; number: number; id: string; root: string; kept: number; body: string };
  outbox: { scope: string; run: string; place: number; root: string; due: number; body: string };
  gauges: { kind: string; name: string; body: string };
  reviews: { scope: string; attempt_id: string };
  search_words: { scope: string; mission: string; word: string; age: number };
  cursors: { scope: string; consumer: string; seq: number };
  notices: {
    scope: string;
    consumer: string;
    request_id: string;
    seq: number;
    digest: string;
    tries: number;
    due_at: number;
  };
  filings: {
    scope: string;
    shelf: string;
    term: string;
    bound: number;
    seq: number;
    ref: string;
    ends_at: number;
  };
  request_keys: { scope: string; key: string; mission: string; request_id: string };
  blocked_calls: { scope: string; mission: string; fingerprint: string; code: string; name: string };
  deadlines: { scope: string; request_id: string; kind: string; due_at: number };
  unconsumed: {
    scope: string;
    mission: string;
    attempt_id: string;
    name: string;
    key: string;
    due_at: number;
  };
  sources: {
    scope: string;
    mission: string;
    id: number;
    shelf: number;
    name: string;
    server: string | null;
    records: number;
    too_large: number;
    seq: number;
  };
  source_words: { shelf: number; hash: number; source: number; echoed: number; record: number; seq: number };
  source_phrases: {
    source: number;
    digest: string;
    record: number;
    seq: number;
    echoes: string;
    phrases: string;
  };
  settings: { name: string; body: string };
  erasure_keys: { number: number; salt: string; with_secret: number };
  erasures: { scope: string; number: number; taken: string; record: string; signed: string | null };
  unindexed: { scope: string; after_seq: number; last_seq: number };
}

/** Each table's primary key, for reading all of it in pages. */
export const KEYS: { readonly [Table in keyof Tables]: readonly (keyof Tables[Table] & string)[] } = {
  sprag_migration: ["name"],
  ledger: ["id"],
  signing_keys: ["kid"],
  // A move copies tables in this order, and the guard of erasures refuses an unsigned one once there are owners.
  erasure_keys: ["number"],
  erasures: ["scope", "number"],
  events: ["scope", "seq"],
  attempts: ["id", "scope"],
  receipts: ["scope", "seq"],
  targets: ["scope", "name"],
  operations: ["scope", "mission", "key"],
  requests: ["id"],
  request_digests: ["request_id", "digest"],
  denials: ["scope", "seq"],
  denial_keys: ["scope", "mission", "key", "seq"],
  grants: ["id", "scope"],
  limit_totals: ["scope", "name", "key"],
  limit_entries: ["scope", "name", "key", "at", "attempt_id"],
  breakers: ["scope", "name", "key"],
  states: ["scope", "mission", "name", "key"],
  blocks: ["scope", "mission", "effect", "code", "name"],
  closed_missions: ["scope", "mission"],
  portfolios: ["scope"],
  obligations: ["id", "scope"],
  owner_sets: ["seq"],
  marks: ["scope", "subject", "seq"],
  tree_nodes: ["scope", "level", "position"],
  run_roots: ["scope", "id"],
  runs: ["scope", "number"],
  outbox: ["scope", "run", "place"],
  gauges: ["kind", "name"],
  reviews: ["scope", "attempt_id"],
  search_words: ["mission", "scope", "word"],
  cursors: ["scope", "consumer"],
  notices: ["request_id", "consumer"],
  filings: ["scope", "shelf", "term", "bound", "seq"],
  request_keys: ["scope", "key", "mission", "request_id"],
  blocked_calls: ["scope", "mission", "fingerprint", "code", "name"],
  deadlines: ["request_id", "kind"],
  unconsumed: ["scope", "mission", "attempt_id", "name", "key"],
  sources: ["scope", "mission", "id"],
  source_words: ["shelf", "hash", "source", "echoed"],
  source_phrases: ["source", "digest"],
  settings: ["name"],
  unindexed: ["scope"],
};
