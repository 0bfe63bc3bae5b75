import type { Denial, Effect } from "@sprag/core";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { durationText, listText, numberText } from "../../shared/format.js";
import { grantedText, reachText, targetText, valueText, whereText } from "../parts/words.js";
import { focusOnArrival } from "../state/shortcuts.js";
import { amendmentOf, constraintsOf, fieldsOf, firstBound, isAmount, TypingError, textOf } from "./bounds.js";
import { Bounds, FieldInput } from "./fields.js";
import { Everywhere, type FormProps, Frame, type Plan, Reason } from "./frame.js";

/** With `widens`, it starts from a denial that stands, and reaches into every mission. */
export function DenyForm({ widens, ...props }: FormProps & { widens?: Denial }): VNode {
  const {
    request: { effect, mission, reasons },
    reason,
  } = props;
  const fields = fieldsOf(effect);
  const earlier = typeof widens?.cover === "object" ? widens.cover : undefined;
  const [choice, setChoice] = useState(
    earlier ? "earlier" : widens?.cover === "target" ? "target" : "effect",
  );
  const [bounds, setBounds] = useState(() => fields.map((field) => firstBound(field, effect, "min")));
  const [everywhere, setEverywhere] = useState(widens !== undefined);
  const choices = {
    ...(earlier && { earlier: "What it covers now" }),
    effect: "This action, however the agent words it",
    target: `Also ${targetText(effect)}`,
    ...(fields.length > 0 && { params: `Also every ${effect.type} where…` }),
  };
  const alsoParts = reasons.some(({ part }) => part)
    ? " The parts that need an owner are blocked by themselves too."
    : "";
  function plan(): Plan {
    const constraints = choice === "params" ? constraintsOf(fields, bounds) : undefined;
    if (choice === "params" && !constraints)
      throw new TypingError("Keep at least one test, or choose another cover.");
    const cover = choice === "target" ? "target" : choice === "earlier" ? earlier : constraints;
    return {
      answer: { verb: "deny", reason, cover, everywhere },
      sentence: `This blocks ${reachText({ effect, mission, cover, everywhere })}, until an owner lifts it.${alsoParts}`,
    };
  }
  return (
    <Frame {...props} plan={plan} label="Deny" tone="danger">
      <Reason {...props} question="Why not?" />
      <fieldset class="tight">
        <legend>What does the denial cover?</legend>
        {Object.entries(choices).map(([value, label]) => (
          <label key={value} class="option">
            <input type="radio" name="cover" checked={choice === value} onChange={() => setChoice(value)} />
            <span>{label}</span>
          </label>
        ))}
        {choice === "params" && <Bounds fields={fields} bounds={bounds} side="min" onBounds={setBounds} />}
      </fieldset>
      <Everywhere checked={everywhere} onChange={setEverywhere} />
    </Frame>
  );
}

export function DeclineForm(props: FormProps): VNode {
  const plan = (): Plan => ({
    answer: { verb: "decline", reason: props.reason },
    sentence: "This ends the request and leaves no denial, so the agent may propose something else.",
  });
  return (
    <Frame {...props} plan={plan} label="Decline" tone="primary">
      <Reason {...props} question="Why not this one?" />
    </Frame>
  );
}

export function AmendForm(props: FormProps): VNode {
  const {
    request: { effect },
    reason,
  } = props;
  const fields = fieldsOf(effect, "ends");
  const [texts, setTexts] = useState(() => fields.map(textOf));
  function plan(): Plan {
    const { changed, params } = amendmentOf(effect, fields, texts);
    if (changed.length === 0) throw new TypingError("Change a value to amend the request.");
    const changes = changed.map(
      ({ name, value, to }) => `${name} ${valueText(to)} in place of ${valueText(value)}`,
    );
    return {
      answer: { verb: "amend", reason, params },
      sentence: `This approves it once with ${listText(changes)}, and denies it as it was asked.`,
    };
  }
  return (
    <Frame {...props} plan={plan} label="Approve as amended" tone="primary">
      <fieldset class="tight" tabIndex={-1} ref={focusOnArrival}>
        <legend>Approve it with other values</legend>
        <div class="params inset">
          {fields.map((field, index) => (
            <div key={field.name}>
              <span>{field.name}</span>
              <FieldInput
                field={field}
                label={`Value of ${field.name}`}
                text={texts[index] ?? ""}
                onText={(text) => setTexts(texts.with(index, text))}
              />
            </div>
          ))}
        </div>
      </fieldset>
      <Reason {...props} question="Why the change?" first={false} />
    </Frame>
  );
}

const HOUR_MS = 3_600_000;
const LENGTHS_MS = [HOUR_MS, 8 * HOUR_MS, 24 * HOUR_MS, 7 * 24 * HOUR_MS];

export function GrantForm({ toGrant: effect, ...props }: FormProps & { toGrant: Effect }): VNode {
  const { mission } = props.request;
  const fields = fieldsOf(effect);
  const [bounds, setBounds] = useState(() => fields.map((field) => firstBound(field, effect, "max")));
  const [forMs, setForMs] = useState(HOUR_MS);
  const [uses, setUses] = useState("5");
  const [everywhere, setEverywhere] = useState(false);
  function plan(): Plan {
    if (!/^[1-9]\d{0,3}$/.test(uses)) throw new TypingError("Type how many times, from 1 to 9,999.");
    const [maxUses, where] = [Number(uses), constraintsOf(fields, bounds)];
    const uncapped = fields
      .filter(
        (field, index) =>
          isAmount(field, effect) && !["max", "equals"].includes(bounds[index]?.operator ?? ""),
      )
      .map(({ name }) => name);
    const what = grantedText({ effect: [effect.type], where });
    const times = maxUses === 1 ? "once more" : `up to ${numberText(maxUses)} more times`;
    const isExact = fields.length > 0 && bounds.every(({ operator }) => operator === "equals");
    return {
      answer: { verb: "grant", forMs, maxUses, where, everywhere },
      sentence: `This approves the request, and for ${durationText(forMs)} lets ${what} run without asking, ${times}, ${whereText(everywhere ? undefined : mission)}.`,
      warning:
        uncapped.length > 0
          ? `There is no cap on ${listText(uncapped)}: any amount will run.`
          : isExact
            ? "That covers only calls with exactly these values. Loosen a test to cover others."
            : undefined,
    };
  }
  return (
    <Frame {...props} plan={plan} label="Approve and grant" tone="primary">
      <strong>Approve this, and let more like it through without asking</strong>
      <div class="row">
        <label class="row">
          For
          <select
            ref={focusOnArrival}
            value={forMs}
            onChange={({ currentTarget }) => setForMs(Number(currentTarget.value))}
          >
            {LENGTHS_MS.map((ms) => (
              <option key={ms} value={ms}>
                {durationText(ms)}
              </option>
            ))}
          </select>
        </label>
        <label class="row">
          and at most
          <input
            type="number"
            min={1}
            value={uses}
            onInput={({ currentTarget }) => setUses(currentTarget.value)}
          />
          more
        </label>
      </div>
      {fields.length > 0 && (
        <fieldset class="tight">
          <legend>Only {effect.type} where…</legend>
          <Bounds fields={fields} bounds={bounds} side="max" onBounds={setBounds} />
        </fieldset>
      )}
      <Everywhere checked={everywhere} onChange={setEverywhere} />
    </Frame>
  );
}
