import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { SearchBox } from "../parts/search-box.js";
import { useLive } from "../state/live.js";
import { currentRoute, setFilters } from "../state/route.js";

const NAMES = ["q", "mine", "effect", "mission", "within"] as const;
const SOON = { 3600000: "Within an hour", 86400000: "Within a day" };

type Filters = Partial<Record<(typeof NAMES)[number], string>>;

/** The filters in the address, under the names that the API has for them. */
export function currentFilters(): Filters {
  const { params } = currentRoute();
  return Object.fromEntries(NAMES.flatMap((name) => (params.get(name) ? [[name, params.get(name)]] : [])));
}

export const clearFilters = (): void =>
  setFilters(Object.fromEntries(NAMES.map((name) => [name, undefined])));

interface ChoiceProps {
  readonly name: keyof Filters;
  readonly label: string;
  readonly options: readonly (readonly [value: string, label: string])[];
}

function Choice({ name, label, options }: ChoiceProps): VNode {
  const value = currentFilters()[name] ?? "";
  return (
    <label>
      <span class="soft">{label}</span>
      <select value={value} onChange={({ currentTarget }) => setFilters({ [name]: currentTarget.value })}>
        {[...new Map([["", "Any"], [value, value || "Any"], ...options])].map(([option, text]) => (
          <option key={option} value={option}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

function Choices(): VNode {
  const { data } = useLive<Record<"effect" | "mission", string[]>>("inbox/choices");
  const named = (names: readonly string[] = []) => names.map((name) => [name, name] as const);
  return (
    <div class="choices-grid">
      <Choice name="effect" label="Effect" options={named(data?.effect)} />
      <Choice name="mission" label="Mission" options={named(data?.mission)} />
      <Choice name="within" label="Expires" options={Object.entries(SOON)} />
    </div>
  );
}

export function FilterBar(): VNode {
  const { q, mine, ...others } = currentFilters();
  const count = Object.keys(others).length;
  const [open, setOpen] = useState(count > 0);
  return (
    <search class="tight">
      <SearchBox label="Search the waiting requests" />
      <div class="row spread">
        <label class="option">
          <input
            type="checkbox"
            checked={mine === "true"}
            onClick={() => setFilters({ mine: mine === "true" ? undefined : "true" })}
          />
          <span>Only mine</span>
        </label>
        <button type="button" class="link" aria-expanded={open} onClick={() => setOpen(!open)}>
          Filters{count > 0 && ` (${count})`}
        </button>
      </div>
      {open && <Choices />}
    </search>
  );
}
