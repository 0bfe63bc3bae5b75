import { isMoney } from "@sprag/core";
import type { VNode } from "preact";
import { valueText } from "../parts/words.js";
import { type Bound, type Field, isOneLine, textOf } from "./bounds.js";

interface InputProps {
  readonly field: Field;
  readonly label: string;
  readonly text: string;
  onText(text: string): void;
}

export function FieldInput({ field, label, text, onText }: InputProps): VNode {
  const { kind, value } = field;
  const common = {
    "aria-label": label,
    value: text,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => onText(currentTarget.value),
  };
  if (!isOneLine(field))
    return <textarea {...common} rows={Math.min(8, text.split("\n").length)} spellcheck={false} />;
  if (kind === "time") return <input {...common} type="datetime-local" step={1} />;
  return (
    <span class="typed">
      <input
        {...common}
        inputMode={kind === "money" || kind === "number" ? "decimal" : "text"}
        autocomplete="off"
      />
      {isMoney(value) && <span class="soft">{value.currency}</span>}
    </span>
  );
}

type Operators = Partial<Record<Bound["operator"], string>>;

function operatorsFor({ kind }: Field, side: "min" | "max"): Operators {
  const own: Partial<Record<Field["kind"], Operators>> = {
    money: { max: "is at most", min: "is at least" },
    number: { max: "is at most", min: "is at least" },
    time: { max: "is no later than", min: "is no earlier than" },
    path: { within: "is within" },
    interval: side === "max" ? { within: "is within" } : { overlaps: "overlaps" },
  };
  return { equals: "is", ...own[kind], any: "is anything" };
}

interface BoundsProps {
  readonly fields: readonly Field[];
  readonly bounds: readonly Bound[];
  /** `max` for a grant, and `min` for a denial. */
  readonly side: "min" | "max";
  onBounds(bounds: Bound[]): void;
}

/** One test for each param, with a value that can be typed. */
export function Bounds({ fields, bounds, side, onBounds }: BoundsProps): VNode {
  return (
    <div class="params inset">
      {fields.map((field, index) => {
        const { operator = "any", text = textOf(field) } = bounds[index] ?? {};
        const change = (part: Partial<Bound>) => onBounds(bounds.with(index, { operator, text, ...part }));
        return (
          <div key={field.name}>
            <span>{field.name}</span>
            <select
              aria-label={`Test of ${field.name}`}
              value={operator}
              onChange={({ currentTarget }) => change({ operator: currentTarget.value as Bound["operator"] })}
            >
              {Object.entries(operatorsFor(field, side)).map(([value, label]) => (
                <option key={value} value={value}>
                  {label}
                </option>
              ))}
            </select>
            {operator !== "any" &&
              (isOneLine(field) ? (
                <FieldInput
                  field={field}
                  label={`Value of ${field.name}`}
                  text={text}
                  onText={(typed) => change({ text: typed })}
                />
              ) : (
                <span class="soft">{valueText(field.value)}</span>
              ))}
          </div>
        );
      })}
    </div>
  );
}
