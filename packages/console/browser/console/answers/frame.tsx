import type { ApprovalRequest } from "@sprag/core";
import type { ComponentChildren, VNode } from "preact";
import { focusOnArrival } from "../state/shortcuts.js";
import { TypingError } from "./bounds.js";
import type { Answer } from "./record.js";

export interface FormProps {
  readonly request: ApprovalRequest;
  readonly busy: boolean;
  /** The reason is kept outside the form, so that it survives a refusal and a change of form. */
  readonly reason: string;
  onReason(reason: string): void;
  onSubmit(answer: Answer): void;
  onCancel(): void;
}

/** What a form would send now, and the sentence that says so. */
export interface Plan {
  readonly answer: Answer;
  readonly sentence: string;
  readonly warning?: string;
}

interface FrameProps extends Pick<FormProps, "busy" | "onSubmit" | "onCancel"> {
  readonly label: string;
  readonly tone: "primary" | "danger";
  /** @throws TypingError */
  plan(): Plan;
  readonly children: ComponentChildren;
}

function tryTo(plan: () => Plan): Partial<Plan> {
  try {
    return plan();
  } catch (error) {
    if (!(error instanceof TypingError)) throw error;
    return { warning: error.message };
  }
}

function showWhole(form: HTMLElement | null): void {
  if (form) requestAnimationFrame(() => form.scrollIntoView({ block: "nearest" }));
}

/** The sentence and the answer come from one plan, so that what is sent is what was said. */
export function Frame({ busy, onSubmit, onCancel, label, tone, plan, children }: FrameProps): VNode {
  const { answer, sentence, warning } = tryTo(plan);
  return (
    <form
      class="answer"
      ref={showWhole}
      onSubmit={(event) => {
        event.preventDefault();
        if (answer) onSubmit(answer);
      }}
    >
      {children}
      <div class={warning ? "notice doubt sentence" : "notice accent sentence"} aria-live="polite">
        {sentence && <p>{sentence}</p>}
        {warning && <strong>{warning}</strong>}
      </div>
      <fieldset class="row choices" disabled={busy}>
        <button type="submit" class={tone} disabled={!answer}>
          {label}
        </button>
        <button type="button" onClick={onCancel}>
          Cancel
        </button>
      </fieldset>
    </form>
  );
}

interface ReasonProps extends Pick<FormProps, "reason" | "onReason"> {
  readonly question: string;
  readonly first?: boolean;
}

export function Reason({ question, reason, onReason, first = true }: ReasonProps): VNode {
  return (
    <label class="tight">
      <strong>{question} The agent reads this.</strong>
      <input
        required
        pattern=".*\S.*"
        maxLength={2000}
        autocomplete="off"
        ref={first ? focusOnArrival : undefined}
        value={reason}
        onInput={({ currentTarget }) => onReason(currentTarget.value)}
      />
    </label>
  );
}

export function Everywhere({
  checked,
  onChange,
}: {
  checked: boolean;
  onChange(checked: boolean): void;
}): VNode {
  return (
    <label class="option">
      <input
        type="checkbox"
        checked={checked}
        onChange={({ currentTarget }) => onChange(currentTarget.checked)}
      />
      <span>In every mission, not only this one</span>
    </label>
  );
}
