import { refuse, show } from "./fields.js";
import type { Obligation } from "./types.js";

/**
 * The obligation after a change: it has the option's service, demand and window, and keeps the
 * other options that offer no more than that service. The argument is left as it was.
 *
 * @example
 * const smaller = applyOption(display, "to-8");
 *
 * @throws SpragError `invalid_portfolio` if there is no such option, or the obligation is protected.
 */
export function applyOption(obligation: Obligation, optionId: string): Obligation {
  const subject = () => `Obligation ${show(obligation.id)}`;
  const { options = [], window } = obligation;
  const chosen = options.find(({ id }) => id === optionId);
  if (!chosen)
    refuse(subject, `options has no ${show(optionId)}. Evaluate again, and use a change from a new plan.`);
  if (obligation.criticality === "protected") {
    refuse(subject, "criticality is protected, so it never changes. Change another obligation.");
  }

  const stillValid = options
    .filter((option) => option !== chosen)
    .filter(({ service }) =>
      Object.entries(service).every(([name, amount]) => amount <= (chosen.service[name] ?? 0)),
    )
    // An option with no window was offered for the old one. Nobody offered it for the new one.
    .map((option) => (chosen.window && window && !option.window ? { ...option, window } : option));

  return {
    ...obligation,
    service: chosen.service,
    demand: chosen.demand,
    ...(chosen.window && { window: chosen.window }),
    options: stillValid,
  };
}
