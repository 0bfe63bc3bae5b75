// What the console must say of a history, worked out from its events and the time alone.

export const LEASE_MS = 600_000;

function fold(events) {
  const [requests, attempts, denials] = [new Map(), new Map(), new Map()];
  const [reviewed, closed] = [new Set(), new Set()];
  const withdraw = (at, isEnded) => {
    for (const request of requests.values())
      if (["pending", "approved"].includes(recordedStatus(request, at)) && isEnded(request))
        request.end = "withdrawn";
  };
  const twinOf =
    ({ mission, effect }) =>
    (other) =>
      other.mission === mission && other.effect.fingerprint === effect.fingerprint;
  for (const event of events) {
    const { type, at, mission } = event;
    const request = requests.get(event.requestId ?? event.denial?.requestId ?? event.authority?.requestId);
    if (type === "requested")
      requests.set(event.request.id, { ...event.request, approvals: [...event.request.approvals] });
    if (type === "approved") {
      request.approvals = [...request.approvals.filter(({ owner }) => owner !== event.owner), event];
      request.isApproved = event.missing === 0;
    }
    if (type === "denied") {
      const earlier = [...denials.values()].filter(({ requestId }) => requestId === request.id);
      withdraw(at, twinOf(request));
      withdraw(at, ({ id }) => earlier.some(({ amendment }) => amendment?.requestId === id));
      denials.set(event.denial.id, event.denial);
    }
    if (type === "declined") withdraw(at, twinOf(request));
    if (["denied", "declined", "expired", "lapsed", "withdrawn"].includes(type)) request.end = type;
    if (type === "lifted") denials.delete(event.denialId);
    if (type === "claimed") {
      withdraw(at, twinOf(event));
      if (request) request.end = "spent";
      attempts.set(event.attemptId, { mission, at, status: "running" });
    }
    // Asking again, or making the call, deals with a request that had run out.
    for (const other of type === "claimed" || type === "requested" ? requests.values() : [])
      if (twinOf(event.request ?? event)(other) && ["expired", "lapsed"].includes(recordedStatus(other, at)))
        reviewed.add(other.id);
    if (type === "settled") attempts.get(event.attemptId).status = event.status;
    if (type === "reviewed") reviewed.add(event.attemptId ?? event.requestId);
    if (type === "mission_closed") {
      closed.add(mission);
      withdraw(at, (other) => other.mission === mission && !other.isApproved);
    }
  }
  return { requests, attempts, denials, reviewed, closed };
}

const liveApprovals = ({ approvals, approvalTtlMs }, now) =>
  approvals.filter(({ at }) => now < at + approvalTtlMs);

function recordedStatus(request, now) {
  if (request.end) return request.end;
  if (request.isApproved) return liveApprovals(request, now).length > 0 ? "approved" : "lapsed";
  return now < request.expiresAt ? "pending" : "expired";
}

const isDecision = (event) =>
  ["approved", "declined", "lifted", "reviewed", "mission_closed"].includes(event.type) ||
  (event.type === "denied" && !event.denial.amendment) ||
  event.resolvedBy !== undefined;

export function modelOf(events, now, viewer) {
  const found = fold(events);
  const standing = [...found.denials.values()];
  const all = [...found.requests.values()];
  const requests = all.map((request) => {
    const { id, mission, effect, amends } = request;
    let status = recordedStatus(request, now);
    const own = standing.filter(({ requestId }) => requestId === id);
    if (status === "denied")
      status = own.length === 0 ? "lifted" : own.every(({ amendment }) => amendment) ? "amended" : "denied";
    const isTwin = (other) => other.mission === mission && other.effect.fingerprint === effect.fingerprint;
    if (
      status === "approved" &&
      !amends &&
      all.some((other) => isTwin(other) && recordedStatus(other, now) === "pending")
    )
      status = "asked_again";
    const mine = status === "pending" && liveApprovals(request, now).every(({ owner }) => owner !== viewer);
    return { id, mission, status, mine };
  });
  const attempts = [...found.attempts].map(([id, { mission, at, status }]) => ({
    id,
    mission,
    status: status === "running" && now >= at + LEASE_MS ? "unknown" : status,
  }));
  const attention = [...attempts, ...requests].filter(
    ({ id, status }) =>
      ["unknown", "mismatch", "expired", "lapsed"].includes(status) && !found.reviewed.has(id),
  );
  const missions = [...new Set(events.map(({ mission }) => mission))].sort().map((name) => {
    const own = (items) => items.filter(({ mission }) => mission === name);
    const count = (test) => own(events).filter(test).length;
    const has = (items, wanted) => own(items).some(({ status }) => status === wanted);
    const statuses = { running: 0, verified: 0, unverified: 0, mismatch: 0, failed: 0, unknown: 0 };
    for (const { status } of own(attempts)) statuses[status]++;
    const facts = {
      attention: own(attention).length > 0,
      waiting: has(requests, "pending"),
      running: has(attempts, "running"),
      closed: found.closed.has(name),
      quiet: true,
    };
    return {
      name,
      status: Object.keys(facts).find((status) => facts[status]),
      statuses,
      counts: {
        decisions: count(isDecision),
        blocks: count(({ type }) => type === "blocked"),
        attempts: own(attempts).length,
        receipts: count(({ type }) => type === "settled"),
      },
    };
  });
  const settled = [...found.attempts.values()]
    .map(({ status }) => status)
    .filter((status) => status !== "running");
  return { requests, attempts, attention, missions, settled, denials: standing.map(({ id }) => id) };
}
