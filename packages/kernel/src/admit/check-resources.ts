import { checkAmount, checkKeys, checkName, checkObject, refuse, show } from "./fields.js";
import type { Resources } from "./types.js";

const RESOURCE_KEYS = ["capacity", "reserve", "decisions", "timed"];
const MAX_RESOURCES = 64;

/**
 * Checks a declaration of resources.
 *
 * @example
 * checkResources({ agent: { capacity: 12 }, review: { capacity: 4, decisions: true } });
 *
 * @throws SpragError `invalid_portfolio`, naming the resource and the field.
 */
export function checkResources(resources: unknown): asserts resources is Resources {
  const portfolio = () => "The portfolio";
  checkObject(portfolio, "resources", resources);
  const names = Object.keys(resources);
  if (names.length > MAX_RESOURCES) {
    refuse(portfolio, `resources has ${names.length} entries. Declare at most ${MAX_RESOURCES}.`);
  }

  let decisionsName: string | undefined;
  for (const name of names) {
    checkName(portfolio, "a resource's name", name);
    const subject = () => `Resource ${show(name)}`;
    const resource = resources[name];
    checkObject(subject, "its value", resource);
    checkKeys(subject, resource, RESOURCE_KEYS);
    checkAmount(subject, "capacity", resource.capacity);
    if (resource.reserve !== undefined) checkAmount(subject, "reserve", resource.reserve);
    for (const flag of ["decisions", "timed"]) {
      if (resource[flag] !== undefined && typeof resource[flag] !== "boolean") {
        refuse(subject, `${flag} is ${show(resource[flag])}. Give true or false.`);
      }
    }

    if (!resource.decisions) continue;
    if (resource.timed)
      refuse(subject, "decisions and timed are both set, but a decision has no window. Keep one.");
    if (decisionsName !== undefined) {
      refuse(subject, `decisions is already set on ${show(decisionsName)}. Set it on one resource only.`);
    }
    decisionsName = name;
  }
}
