import { instantMs } from "@sprag/core";
import {
  checkAmount,
  checkArray,
  checkKeys,
  checkName,
  checkObject,
  type Fields,
  isAmount,
  refuse,
  type Subject,
  show,
} from "./fields.js";
import type { Amounts, Obligation, Resources } from "./types.js";

const OBLIGATION_KEYS = ["id", "criticality", "service", "floor", "demand", "window", "options", "class"];
const OPTION_KEYS = ["id", "service", "demand", "window", "cost"];
const WINDOW_KEYS = ["start", "end"];
const CRITICALITIES: readonly unknown[] = ["protected", "important", "best_effort"];
const MAX_SERVICE_FIELDS = 32;
const MAX_OPTIONS = 100;

/** The names that a set of amounts must have, and what such a name is. */
interface Names {
  list: readonly string[];
  kind: string;
}

/**
 * Checks one obligation. Without `resources`, its demand may name any, as long as every option
 * names the same ones.
 *
 * @example
 * checkObligation(JSON.parse(text), { cell: { capacity: 480, timed: true } });
 *
 * @throws SpragError `invalid_portfolio`, naming the obligation and the field.
 */
export function checkObligation(
  obligation: unknown,
  resources?: Resources,
): asserts obligation is Obligation {
  checkObligationAt(() => "The obligation", obligation, resources && Object.keys(resources));
}

/** As `checkObligation`, where `place` names an obligation that has no usable id. */
export function checkObligationAt(
  place: Subject,
  obligation: unknown,
  resourceNames: readonly string[] | undefined,
): asserts obligation is Obligation {
  checkObject(place, "its value", obligation);
  checkName(place, "id", obligation.id);
  const subject = () => `Obligation ${show(obligation.id)}`;
  checkKeys(subject, obligation, OBLIGATION_KEYS);

  const { criticality, service, floor, demand, options } = obligation;
  if (!CRITICALITIES.includes(criticality)) {
    refuse(subject, `criticality is ${show(criticality)}. Use one of ${CRITICALITIES.join(", ")}.`);
  }
  if (obligation.class !== undefined) checkName(subject, "class", obligation.class);

  checkObject(subject, "service", service);
  const fields = { list: Object.keys(service), kind: "a field of the obligation's service" };
  if (fields.list.length > MAX_SERVICE_FIELDS) {
    refuse(subject, `service has ${fields.list.length} fields. Use at most ${MAX_SERVICE_FIELDS}.`);
  }
  checkAmounts(subject, "service", service, fields);
  checkAmounts(subject, "floor", floor, fields);
  checkServiceRange(subject, service, floor, service, fields);

  checkObject(subject, "demand", demand);
  const resources = resourceNames
    ? { list: resourceNames, kind: "a declared resource" }
    : { list: Object.keys(demand), kind: "a resource of the obligation's demand" };
  checkAmounts(subject, "demand", demand, resources);
  checkWindow(subject, obligation.window);

  if (options === undefined) return;
  checkArray(subject, "options", options);
  if (options.length > MAX_OPTIONS) {
    refuse(subject, `options has ${options.length} entries. Offer at most ${MAX_OPTIONS}.`);
  }
  const ids: string[] = [];
  for (const option of options) {
    const optionPlace = () => `${subject()}, options[${ids.length}]`;
    checkObject(optionPlace, "its value", option);
    checkName(optionPlace, "id", option.id);
    const optionSubject = () => `${subject()}, option ${show(option.id)}`;
    if (ids.includes(option.id)) refuse(optionSubject, "id is used twice. Give each option its own id.");
    ids.push(option.id);
    checkKeys(optionSubject, option, OPTION_KEYS);
    checkAmounts(optionSubject, "service", option.service, fields);
    checkServiceRange(optionSubject, option.service, floor, service, fields);
    checkAmounts(optionSubject, "demand", option.demand, resources);
    checkWindow(optionSubject, option.window);
    if (option.cost !== undefined) checkAmount(optionSubject, "cost", option.cost);
  }
}

function checkAmounts(
  subject: Subject,
  field: string,
  value: unknown,
  names: Names,
): asserts value is Amounts {
  checkObject(subject, field, value);
  const keys = Object.keys(value);
  for (const key of keys) {
    if (!names.list.includes(key)) {
      const choices = names.list.length > 0 ? `, or use one of ${names.list.join(", ")}` : "";
      refuse(subject, `${field}.${key} is not ${names.kind}. Remove it${choices}.`);
    }
    if (!isAmount(value[key])) checkAmount(subject, `${field}.${key}`, value[key]);
  }
  if (keys.length < names.list.length) {
    const missing = names.list.find((name) => !keys.includes(name));
    refuse(subject, `${field}.${missing} is missing. Give an amount, even if it is 0.`);
  }
}

function checkServiceRange(
  subject: Subject,
  service: Amounts,
  floor: Amounts,
  top: Amounts,
  fields: Names,
): void {
  for (const name of fields.list) {
    const amount = service[name] ?? 0;
    if (amount < (floor[name] ?? 0)) {
      refuse(
        subject,
        `service.${name} is ${amount}, below the floor of ${floor[name]}. Raise it, or lower the floor.`,
      );
    }
    if (amount > (top[name] ?? 0)) {
      refuse(
        subject,
        `service.${name} is ${amount}, above the obligation's ${top[name]}. Offer that much or less.`,
      );
    }
  }
}

function checkWindow(subject: Subject, window: unknown): void {
  if (window === undefined) return;
  checkObject(subject, "window", window);
  checkKeys(subject, window, WINDOW_KEYS, "window.");
  if (checkedInstant(subject, window, "start") >= checkedInstant(subject, window, "end")) {
    refuse(
      subject,
      `window is empty: ${window.end} is not after ${window.start}. Make it end after it starts.`,
    );
  }
}

function checkedInstant(subject: Subject, window: Fields, key: "start" | "end"): number {
  const timeMs = instantMs(window[key]);
  if (timeMs === undefined) {
    refuse(
      subject,
      `window.${key} is ${show(window[key])}. Give a real ISO 8601 time with a zone, no finer than a millisecond, such as "2027-01-04T08:00:00Z".`,
    );
  }
  return timeMs;
}
