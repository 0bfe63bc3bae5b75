import type { ApprovalRequest, Constraints, Effect, Json } from "@sprag/core";
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { durationText } from "../../shared/format.js";
import { targetText, valueText } from "../parts/words.js";
import { focusOnArrival } from "../state/shortcuts.js";

interface FormProps {
  readonly request: ApprovalRequest;
  readonly busy: boolean;
  onSubmit(terms: object): void;
  onCancel(): void;
}

/** A secret param is stored as a digest, which no constraint can name. */
const openParams = ({ params, secret }: Effect): [string, Json][] =>
  Object.entries(params).filter(([name]) => !secret?.includes(name));

/** One choice for each param, the narrowest first. `bound` is the side on which a number is left open. */
function ParamChoices({ effect, bound }: { effect: Effect; bound: "min" | "max" }): VNode {
  return (
    <div class="params inset">
      {openParams(effect).map(([name, value], index) => (
        <label key={name}>
          <span>{name}</span>
          <select name={`param-${index}`}>
            <option value="equals">is {valueText(value)}</option>
            {typeof value === "number" && (
              <option value={bound}>{`is ${value} or ${bound === "min" ? "more" : "less"}`}</option>
            )}
            <option value="">is anything</option>
          </select>
        </label>
      ))}
    </div>
  );
}

function constraintsIn(fields: FormData, effect: Effect): Constraints | undefined {
  const chosen = openParams(effect).flatMap(([name, value], index) => {
    const operator = fields.get(`param-${index}`);
    return operator ? [[name, { [String(operator)]: value }]] : [];
  });
  return chosen.length > 0 ? Object.fromEntries(chosen) : undefined;
}

interface FrameProps extends FormProps {
  readonly submit: VNode;
  termsOf(fields: FormData): object;
  readonly children: ComponentChildren;
}

function Frame({ busy, onSubmit, onCancel, submit, termsOf, children }: FrameProps): VNode {
  return (
    <form
      class="answer"
      ref={showWhole}
      onSubmit={(event) => {
        event.preventDefault();
        const fields = new FormData(event.currentTarget);
        onSubmit({ ...termsOf(fields), everywhere: fields.has("everywhere") });
      }}
    >
      {children}
      <label class="row">
        <input type="checkbox" name="everywhere" /> In every mission, not only this one
      </label>
      <fieldset class="row choices" disabled={busy}>
        {submit}
        <button type="button" onClick={onCancel}>
          Cancel
        </button>
      </fieldset>
    </form>
  );
}

function showWhole(form: HTMLElement | null): void {
  if (form) requestAnimationFrame(() => form.scrollIntoView({ block: "nearest" }));
}

export function DenyForm(props: FormProps): VNode {
  const { effect } = props.request;
  const [cover, setCover] = useState("effect");
  const covers = {
    effect: "This action, however the agent words it",
    target: `Also ${targetText(effect)}`,
    ...(openParams(effect).length > 0 && { params: `Also every ${effect.type} where…` }),
  };
  const termsOf = (fields: FormData) => ({
    reason: fields.get("reason"),
    // With every param left open, the empty cover is refused by name. It must not pass for the narrowest one.
    cover: { target: "target", params: constraintsIn(fields, effect) ?? {} }[cover],
  });
  const submit = (
    <button type="submit" class="danger">
      Deny
    </button>
  );
  return (
    <Frame {...props} termsOf={termsOf} submit={submit}>
      <label class="tight">
        <strong>Why not? The agent reads this.</strong>
        <input
          name="reason"
          required
          pattern=".*\S.*"
          maxLength={2000}
          autocomplete="off"
          ref={focusOnArrival}
        />
      </label>
      <fieldset class="tight">
        <legend>What does your no cover?</legend>
        {Object.entries(covers).map(([value, label]) => (
          <label key={value} class="option">
            <input type="radio" name="cover" checked={cover === value} onChange={() => setCover(value)} />
            <span>{label}</span>
          </label>
        ))}
        {cover === "params" && <ParamChoices effect={effect} bound="min" />}
      </fieldset>
    </Frame>
  );
}

const HOUR_MS = 3_600_000;
const LENGTHS_MS = [HOUR_MS, 8 * HOUR_MS, 24 * HOUR_MS, 7 * 24 * HOUR_MS];

export function GrantForm(props: FormProps): VNode {
  const { effect } = props.request;
  const termsOf = (fields: FormData) => ({
    forMs: Number(fields.get("forMs")),
    maxUses: Number(fields.get("maxUses")),
    where: constraintsIn(fields, effect),
  });
  const submit = (
    <button type="submit" class="primary">
      Approve and grant
    </button>
  );
  return (
    <Frame {...props} termsOf={termsOf} submit={submit}>
      <strong>Approve this, and let more like it through without asking</strong>
      <div class="row">
        <label class="row">
          For
          <select name="forMs" ref={focusOnArrival}>
            {LENGTHS_MS.map((ms) => (
              <option key={ms} value={ms}>
                {durationText(ms)}
              </option>
            ))}
          </select>
        </label>
        <label class="row">
          and at most <input type="number" name="maxUses" required min={1} max={10_000} defaultValue="5" />{" "}
          more
        </label>
      </div>
      {openParams(effect).length > 0 && (
        <fieldset class="tight">
          <legend>Only {effect.type} where…</legend>
          <ParamChoices effect={effect} bound="max" />
        </fieldset>
      )}
    </Frame>
  );
}
