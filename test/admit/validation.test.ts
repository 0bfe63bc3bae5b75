import { SpragError } from "@sprag/core";
import { describe, expect, test } from "vitest";
import {
  admit,
  applyOption,
  checkObligation,
  checkResources,
} from "../../packages/kernel/src/admit/index.js";
import { cutTo, deepFreeze, minutes, order } from "./portfolios.js";

const MAX = Number.MAX_SAFE_INTEGER;
const resources = { agent: { capacity: 5 } };

function refusal(call) {
  try {
    call();
  } catch (error) {
    expect(error).toBeInstanceOf(SpragError);
    expect(error.code).toBe("invalid_portfolio");
    return error.message;
  }
  return "nothing was refused";
}

const withOption = (rest) => ({ options: [cutTo(5, { agent: 0 }, rest)] });
const startingAt = (start) => ({ window: { start, end: "2030-01-01T00:00:00Z" } });

test.each([
  [{ deadline: 1 }, ': "deadline" is not a field'],
  [{ criticality: "constructor" }, ': criticality is "constructor"'],
  [{ class: "" }, ': class is ""'],
  [{ demand: {} }, ": demand.agent is missing"],
  [{ demand: { agent: 1, gpu: 1 } }, ": demand.gpu is not a declared resource"],
  [{ demand: JSON.parse('{ "agent": 1, "__proto__": 1 }') }, ": demand.__proto__ is not a declared resource"],
  [{ demand: { agent: -1 } }, ": demand.agent is -1"],
  [{ demand: { agent: 0.5 } }, ": demand.agent is 0.5"],
  [{ demand: { agent: "1" } }, ': demand.agent is "1"'],
  [{ demand: { agent: 1n } }, ": demand.agent is a bigint"],
  [{ demand: { agent: Number.NaN } }, ": demand.agent is NaN"],
  [{ demand: { agent: MAX + 1 } }, ": demand.agent is 9007199254740992"],
  [{ demand: new Map([["agent", 1]]) }, ": demand is an object. Give a plain object"],
  [{ floor: {} }, ": floor.units is missing"],
  [{ floor: { units: 11 } }, ": service.units is 10, below the floor of 11"],
  [{ window: minutes(5, 5) }, ": window is empty"],
  [{ window: { ...minutes(0, 5), zone: "UTC" } }, ': "window.zone" is not a field'],
  [{ window: null }, ": window is null"],
  [startingAt("2027-01-04T08:00:00"), ': window.start is "2027-01-04T08:00:00"'],
  [startingAt("2027-01-04"), ': window.start is "2027-01-04"'],
  [startingAt("2027-02-29T08:00:00Z"), ': window.start is "2027-02-29T08:00:00Z"'],
  [startingAt("2027-01-04T08:00:00.0001Z"), ': window.start is "2027-01-04T08:00:00.0001Z"'],
  [{ options: {} }, ": options is an object"],
  [{ options: [{}] }, ", options[0]: id is missing"],
  [{ options: Array(101).fill(cutTo(5, { agent: 0 })) }, ": options has 101 entries"],
  [{ options: [cutTo(5, { agent: 0 }), cutTo(5, { agent: 1 })] }, ', option "to-5": id is used twice'],
  [{ floor: { units: 6 }, ...withOption() }, ', option "to-5": service.units is 5, below the floor of 6'],
  [withOption({ service: { units: 11 } }), `, option "to-5": service.units is 11, above the obligation's 10`],
  [withOption({ service: {} }), ', option "to-5": service.units is missing'],
  [withOption({ demand: {} }), ', option "to-5": demand.agent is missing'],
  [withOption({ cost: -1 }), ', option "to-5": cost is -1'],
  [withOption({ window: minutes(9, 1) }), ', option "to-5": window is empty'],
  [withOption({ price: 1 }), ', option "to-5": "price" is not a field'],
])("a bad obligation is refused by name: %o", (fields, problem) => {
  const bad = { ...order("a", { agent: 1 }), ...fields };
  const message = `Obligation "a"${problem}`;
  expect(refusal(() => checkObligation(bad, resources))).toContain(message);
  expect(refusal(() => admit({ resources, obligations: [bad] }))).toContain(message);
  expect(refusal(() => admit({ resources, obligations: [], proposal: bad }))).toContain(message);
});

test.each([
  [[], "resources is an array"],
  [{ agent: 5 }, 'Resource "agent": its value is 5'],
  [{ agent: {} }, 'Resource "agent": capacity is missing'],
  [{ agent: { capacity: 1, reserve: -1 } }, 'Resource "agent": reserve is -1'],
  [{ agent: { capacity: 1, timed: "yes" } }, 'Resource "agent": timed is "yes"'],
  [{ agent: { capacity: 1, unit: "h" } }, 'Resource "agent": "unit" is not a field'],
  [{ agent: { capacity: 1, timed: true, decisions: true } }, "decisions and timed are both set"],
  [
    { a: { capacity: 1, decisions: true }, b: { capacity: 1, decisions: true } },
    'decisions is already set on "a"',
  ],
])("bad resources are refused by name: %j", (bad, message) => {
  expect(refusal(() => checkResources(bad))).toContain(message);
  expect(refusal(() => admit({ resources: bad, obligations: [] }))).toContain(message);
});

const one = order("a", { agent: 1 });
const costly = (id) => order(id, { agent: 1 }, withOption({ cost: MAX }));

test.each([
  ['Obligation "a": id is used twice', { obligations: [one, one] }],
  ['Obligation "a": id is used twice', { obligations: [one], proposal: one }],
  ["obligations[1]: id is 7", { obligations: [one, { ...one, id: 7 }] }],
  ["obligations[0]: its value is missing", { obligations: Array(1) }],
  ["The proposal: its value is null", { proposal: null }],
  ["obligations has 100001 entries", { obligations: Array(100_001).fill(one) }],
  ['Obligation "b": demand.agent takes the portfolio', { obligations: [one, order("b", { agent: MAX })] }],
  [`Obligation "b": an option's cost takes the portfolio`, { obligations: [costly("a"), costly("b")] }],
  [
    "demand.constructor is missing",
    { resources: { constructor: { capacity: 1 } }, obligations: [order("a", {})] },
  ],
  ['"proposals" is not a field', { proposals: [] }],
  ["budget is Infinity", { budget: Number.POSITIVE_INFINITY }],
  ["exclude[0] is empty", { exclude: [[]] }],
  ["exclude[0] is an object", { exclude: [{ obligation: "a", option: "b" }] }],
  ["exclude[0][0]: option is missing", { exclude: [[{ obligation: "a" }]] }],
])("a bad portfolio is refused: %s", (message, fields) => {
  expect(refusal(() => admit({ resources, obligations: [], ...fields }))).toContain(message);
});

test("without resources, a demand may name any, as long as its options name the same", () => {
  const obligation = order("a", { lathe: 1 }, { options: [cutTo(5, { lathe: 0 })] });
  expect(refusal(() => checkObligation(obligation))).toBe("nothing was refused");
  expect(refusal(() => checkObligation({ ...obligation, ...withOption() }))).toContain(
    "demand.agent is not a resource",
  );
});

describe("applyOption", () => {
  const [large, small] = [cutTo(8, { agent: 4 }), cutTo(2, { agent: 1 }, { cost: 3 })];
  const later = cutTo(5, { agent: 3 }, { window: minutes(60, 120) });
  const obligation = deepFreeze(
    order("a", { agent: 5 }, { class: "trays", window: minutes(0, 60), options: [large, later, small] }),
  );

  test("takes the option's service and demand, and keeps the smaller options", () => {
    expect(applyOption(obligation, "to-8")).toStrictEqual({
      ...obligation,
      service: { units: 8 },
      demand: { agent: 4 },
      options: [later, small],
    });
  });

  test("a moved window does not carry the other options along", () => {
    const moved = applyOption(obligation, "to-5");
    expect(moved.window).toEqual(minutes(60, 120));
    expect(moved.options).toEqual([{ ...small, window: minutes(0, 60) }]);
    expect(refusal(() => checkObligation(moved, resources))).toBe("nothing was refused");
  });

  test("refuses an unknown option, and a protected obligation", () => {
    expect(refusal(() => applyOption(obligation, "to-1"))).toContain('options has no "to-1"');
    expect(refusal(() => applyOption({ ...obligation, criticality: "protected" }, "to-8"))).toContain(
      "protected",
    );
  });
});
