// What `admit` must return, found by trying every portfolio. It shares no code with the kernel.

const WEIGHTS = { important: 10n, best_effort: 1n };

const gcd = (a, b) => (b === 0n ? a : gcd(b, a % b));
const plus = ([a, b], [c, d]) => [a * d + c * b, b * d];
const compare = (a, b) => (a < b ? -1 : a > b ? 1 : 0);
const compareFractions = ([a, b], [c, d]) => compare(a * d, c * b);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

function compareLists(a, b) {
  for (let i = 0; i < Math.min(a.length, b.length); i++) if (a[i] !== b[i]) return compare(a[i], b[i]);
  return a.length - b.length;
}

function fractionText([top, bottom]) {
  const divisor = gcd(top, bottom);
  return bottom === divisor ? `${top / divisor}` : `${top / divisor}/${bottom / divisor}`;
}

function lossOf({ obligation, option }) {
  const fields = Object.keys(obligation.service);
  return fields
    .filter((field) => obligation.service[field] > obligation.floor[field])
    .map((field) => [
      WEIGHTS[obligation.criticality] * BigInt(obligation.service[field] - option.service[field]),
      BigInt(fields.length) * BigInt(obligation.service[field] - obligation.floor[field]),
    ])
    .reduce(plus, [0n, 1n]);
}

/** The most minutes by which any interval is over on one timed resource, or 0. */
export function worstWindow(versions, name) {
  const jobs = versions
    .filter(({ window }) => window)
    .map(({ window, demand }) => [Date.parse(window.start), Date.parse(window.end), demand[name]]);
  let worst = 0;
  for (const [from] of jobs) {
    for (const [, to] of jobs) {
      if (to <= from) continue;
      let minutes = 0;
      for (const [start, end, demand] of jobs) if (start >= from && end <= to) minutes += demand;
      worst = Math.max(worst, minutes - Math.floor((to - from) / 60_000));
    }
  }
  return worst;
}

/** The state of the portfolio after `changes`. */
export function after({ resources, obligations, proposal }, changes) {
  const chosen = new Map(changes.map(({ obligation, option }) => [obligation, option]));
  const picks = [...obligations, ...(proposal ? [proposal] : [])].map((obligation) => ({
    obligation,
    option: obligation.options?.find(({ id }) => id === chosen.get(obligation.id)),
  }));
  const changed = picks.filter(({ option }) => option);
  const versions = picks.map(({ obligation, option }) => ({
    demand: (option ?? obligation).demand,
    window: option?.window ?? obligation.window,
  }));
  const remaining = Object.fromEntries(
    Object.entries(resources).map(([name, { capacity, reserve = 0, decisions }]) => {
      const answers = decisions ? changed.length + (proposal ? 1 : 0) : 0;
      return [name, capacity - reserve - answers - sum(versions.map(({ demand }) => demand[name]))];
    }),
  );
  return {
    changes,
    versions,
    remaining,
    loss: changed.map(lossOf).reduce(plus, [0n, 1n]),
    accepted: changed.filter(({ obligation }) => obligation !== proposal).length,
    cost: sum(changed.map(({ option }) => option.cost ?? 0)),
  };
}

export function bruteForce(input) {
  const { resources, obligations, proposal, exclude = [] } = input;
  const names = Object.keys(resources).sort();
  const share = (amount, name) => [BigInt(amount), BigInt(Math.max(resources[name].capacity, 1))];

  let changeSets = [[]];
  const all = [...obligations, ...(proposal ? [proposal] : [])].sort((a, b) => compare(a.id, b.id));
  for (const { id, criticality, options = [] } of all) {
    if (criticality === "protected") continue;
    changeSets = changeSets.flatMap((changes) => [
      changes,
      ...options.map((option) => [...changes, { obligation: id, option: option.id }]),
    ]);
  }

  const states = changeSets.map((changes) => after(input, changes));
  const { remaining } = states[0];
  const isDenied = ({ changes }) =>
    exclude.some((set) =>
      set.every((a) => changes.some((b) => a.obligation === b.obligation && a.option === b.option)),
    );
  const onTime = states.filter(({ versions }) =>
    names.every((name) => !resources[name].timed || worstWindow(versions, name) === 0),
  );
  const fitting = onTime.filter((state) => names.every((name) => state.remaining[name] >= 0));
  if (fitting.includes(states[0])) return { decision: "ADMITTABLE", remaining };

  const slack = (state) => names.map((name) => share(state.remaining[name], name)).sort(compareFractions)[0];
  const ids = ({ changes }) => changes.flatMap(({ obligation, option }) => [obligation, option]);
  const plans = fitting
    .filter((state) => !isDenied(state))
    .sort(
      (a, b) =>
        compareFractions(a.loss, b.loss) ||
        a.accepted - b.accepted ||
        a.cost - b.cost ||
        compareFractions(slack(b), slack(a)) ||
        compareLists(ids(a), ids(b)),
    )
    .slice(0, 3)
    .map(({ changes, loss, remaining }) => ({ changes, loss: fractionText(loss), remaining }));
  if (plans.length > 0) return { decision: "REPLAN", remaining, plans };

  const shortfalls = onTime
    .filter((state) => !isDenied(state))
    .map((state) => names.map((name) => Math.max(0, -state.remaining[name])));
  const distinct = [...new Map(shortfalls.map((amounts) => [amounts.join(), amounts])).values()];
  const size = (amounts) => amounts.map((amount, i) => share(amount, names[i])).reduce(plus);
  const additions = distinct
    .filter((a) => !distinct.some((b) => b !== a && b.every((amount, i) => amount <= a[i])))
    .sort((a, b) => compareFractions(size(a), size(b)) || compareLists(a, b))
    .map((amounts) =>
      Object.fromEntries(names.map((name, i) => [name, amounts[i]]).filter(([, n]) => n > 0)),
    );
  return { decision: "REJECT", remaining, additions, ...(fitting.length > 0 && { onlyExcluded: true }) };
}
