// Small portfolios made to be awkward: few distinct amounts, so that ties are common, twin
// obligations, options that need more of a resource or move their window, and denied changes.

import { cutTo, minutes, order } from "./portfolios.js";

export function randomIntegers(seed) {
  let state = Math.imul(seed, 0x9e3779b1);
  return (low, high) => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return low + Math.floor((((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32) * (high - low + 1));
  };
}

export function smallPortfolio(seed, largest = 5) {
  const between = randomIntegers(seed);
  const chance = (percent) => between(1, 100) <= percent;
  const pick = (list) => list[between(0, list.length - 1)];
  const byName = (names, value) => Object.fromEntries(names.map((name) => [name, value(name)]));

  const timed = ["cell", "oven"].slice(0, pick([0, 0, 0, 1, 1, 2]));
  const plain = ["agent", "gpu", "disk"].slice(0, between(timed.length > 0 ? 0 : 1, 3));
  const names = [...timed, ...plain, ...(chance(60) ? ["review"] : [])];
  const mostDemand = pick([2, 4, 12, 40]);
  // Ranges near 2^50 give losses that differ by less than a float can show.
  const leastRange = chance(10) ? 2 ** 50 : 0;
  const mostRange = pick([1, 2, 6, 1000]);
  const mostCost = pick([0, 0, 1, 3]);
  const twinPercent = pick([0, 30, 80]);

  function window() {
    const start = between(0, 3) * mostDemand;
    const end = start + between(1, 3) * mostDemand + (chance(10) ? 0.5 : 0);
    const at = (minute) => new Date(Date.UTC(2027, 0, 4) + minute * 60_000).toISOString();
    return { window: { start: at(start), end: at(end) } };
  }

  function obligation(id) {
    const fields = ["quantity", "quality", "speed"].slice(0, pick([0, 1, 1, 1, 1, 1, 2, 2, 3]));
    const floor = byName(fields, () => between(0, 2));
    const service = byName(
      fields,
      (field) => floor[field] + leastRange + between(chance(15) ? 0 : 1, mostRange),
    );
    const demand = byName(names, (name) =>
      between(name === "review" ? 0 : 1, name === "review" ? 2 : mostDemand),
    );
    const options = Array.from({ length: pick([0, 1, 1, 2, 2, 3]) }, (_, index) => ({
      id: `option-${index}`,
      service: byName(
        fields,
        (field) => service[field] - between(0, service[field] - floor[field] - leastRange),
      ),
      demand: byName(names, (name) => between(0, demand[name] + (chance(20) ? 2 : 0))),
      ...(timed.length > 0 && chance(40) && window()),
      ...(chance(70) && { cost: between(0, mostCost) }),
    }));
    const criticality = pick(["protected", "important", ...Array(5).fill("best_effort")]);
    return {
      id,
      criticality,
      service,
      floor,
      demand,
      options,
      ...(timed.length > 0 && chance(90) && window()),
    };
  }

  const all = [];
  for (let count = between(2, largest + 1); count > 0; count--) {
    const id = `${pick(["a", "B", "z"])}${count}`;
    all.push(all.length > 0 && chance(twinPercent) ? { ...structuredClone(pick(all)), id } : obligation(id));
  }

  const resources = byName(names, (name) => {
    const used = all.reduce((sum, { demand }) => sum + demand[name], 0);
    if (name === "review") return { capacity: used + between(0, 5), decisions: true };
    const reserve = between(0, 2);
    return {
      capacity: Math.floor((used * between(55, 115)) / 100) + reserve,
      reserve,
      timed: timed.includes(name),
    };
  });

  const changes = all.flatMap(({ id, options }) =>
    options.map((option) => ({ obligation: id, option: option.id })),
  );
  const deniedSet = () => Array.from({ length: between(1, 3) }, () => pick(changes));
  const exclude = changes.length > 0 &&
    chance(35) && { exclude: Array.from({ length: between(1, 4) }, deniedSet) };
  const proposal = chance(75) && { proposal: all.pop() };
  return { resources, obligations: all, ...proposal, ...exclude };
}

/** Near twins, among which one change is often no better than another. */
export function crowdedPortfolio(seed) {
  const between = randomIntegers(seed);
  const timed = seed % 2 === 0;
  const window = () => {
    const start = between(0, 2) * 8;
    return timed && { window: minutes(start, start + between(1, 2) * 8) };
  };
  const obligations = Array.from({ length: 3 }, (_, at) => {
    const option = (units) =>
      cutTo(units, { agent: between(0, 6), cell: between(0, 6) }, between(0, 3) === 0 && window());
    const options = [option(between(8, 9)), option(between(5, 7))].slice(0, between(1, 2));
    return order(`order-${at}`, { agent: 6, cell: 6 }, { options, ...window() });
  });
  const capacity = () => obligations.length * 6 - between(0, 11);
  return {
    resources: { agent: { capacity: capacity() }, cell: { capacity: capacity(), timed } },
    obligations,
  };
}

/** The same value with every array and every object's keys in another order. */
export function shuffled(value, between) {
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).map(([key, item]) => [key, shuffled(item, between)]);
  for (let at = entries.length - 1; at > 0; at--) {
    const other = between(0, at);
    [entries[at], entries[other]] = [entries[other], entries[at]];
  }
  return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}
