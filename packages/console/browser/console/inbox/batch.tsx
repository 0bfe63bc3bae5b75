import type { ApprovalRequest } from "@sprag/core";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { RequestView } from "../../../src/queries/request.js";
import { counted } from "../../shared/format.js";
import { fieldsOf, isOneLine } from "../answers/bounds.js";
import { Frame, Reason } from "../answers/frame.js";
import { type Answer, isRecorded, send, whyNotRecorded } from "../answers/record.js";
import { Problem, Progress, Unread, useAction } from "../parts/action.js";
import { EffectLine } from "../parts/effect-line.js";
import type { ApiError } from "../state/client.js";
import { useDraft } from "../state/draft.js";
import { useLive, useStanding } from "../state/live.js";
import { hrefOf } from "../state/route.js";
import { useSettled } from "../state/shortcuts.js";
import { RelatedDenials, Since, Why } from "./context.js";
import { Story } from "./decision.js";
import { Meaning } from "./meaning.js";
import { Origins } from "./origins.js";
import { requestPath } from "./request.js";

interface Sent {
  readonly answer: Answer;
  readonly errors: ReadonlyMap<string, ApiError>;
}

/** Whether its sentence says enough: only a rule asks, and no value is long or runs over several lines. */
function isRoutine({ reasons, description, effect, parts }: ApprovalRequest): boolean {
  const isPlain = !parts && fieldsOf(effect).every((field) => field.kind === "interval" || isOneLine(field));
  return (
    description !== undefined && isPlain && reasons.every(({ code }) => code === "rule" || code === "default")
  );
}

function Item({
  chosen,
  sent,
  onOpen,
}: {
  chosen: ApprovalRequest;
  sent: Sent | undefined;
  onOpen(): void;
}): VNode {
  const { owner } = useStanding();
  const live = useLive<RequestView>(requestPath(chosen.id));
  const view = live.data;
  const error = sent?.errors.get(chosen.id);
  const isLost = sent && view && !isRecorded(sent.answer, view, owner);
  const isOpen = view?.status === "pending";
  return (
    <li class="tight">
      <EffectLine call={chosen}>
        <a href={hrefOf("inbox", chosen.id)} onClick={onOpen}>
          {chosen.mission}
        </a>
      </EffectLine>
      {!view && <Unread live={live} />}
      {isOpen && view.request.digest !== chosen.digest && (
        <p class="notice doubt">The agent has changed this since you chose it. Open it to approve it.</p>
      )}
      {isOpen && !view.mine && <p class="soft">It does not wait for your approval.</p>}
      {isOpen && <Since view={view} />}
      {isOpen && <RelatedDenials view={view} />}
      {isOpen && (
        <details open={!isRoutine(view.request)}>
          <summary>Why it is asked, and what it does</summary>
          <div class="tight">
            <Why request={view.request} />
            <Origins reasons={view.request.reasons} />
            <Meaning view={view} />
          </div>
        </details>
      )}
      {view && (!isOpen || view.request.approvals.length > 0) && <Story view={view} />}
      {isLost && <Problem text={whyNotRecorded(sent.answer, error, view, !live.error)} error={error} />}
    </li>
  );
}

const SENTENCES = {
  decline: "This ends each request and leaves no denial.",
  deny: "This blocks each of these actions in its own mission, until an owner lifts it.",
};

/** Several requests, as they were when they were chosen. Each is answered by itself, under the digest that it had then. */
export function Batch({ chosen, onClose }: { chosen: readonly ApprovalRequest[]; onClose(): void }): VNode {
  const action = useAction();
  const locked = !useSettled() || action.busy;
  const [form, setForm] = useState<keyof typeof SENTENCES>();
  const [reason, setReason] = useDraft("batch");
  const [sent, setSent] = useState<Sent>();

  async function answerAll(answer: Answer): Promise<void> {
    setSent(undefined);
    const errors = new Map<string, ApiError>();
    const result = await action.run(async () => {
      // Once the console cannot be reached, each of the others would only wait for its own timeout.
      let outage: ApiError | undefined;
      for (const request of chosen) {
        const error =
          outage ??
          (await send(request, answer).then(
            () => undefined,
            (refusal: ApiError) => refusal,
          ));
        if (error) errors.set(request.id, error);
        if (error?.isPassing) outage = error;
      }
    });
    if (!result) return;
    setSent({ answer, errors });
    if (errors.size > 0) return;
    setForm(undefined);
    setReason("");
  }

  const isOver = sent?.errors.size === 0;
  return (
    <article class="card request" aria-label="Several requests">
      <div class="stack">
        <h2 class="title">Answer {counted(chosen.length, "request")}</h2>
        <ul class="rows">
          {chosen.map((request) => (
            <Item key={request.id} chosen={request} sent={sent} onOpen={onClose} />
          ))}
        </ul>
      </div>
      <footer class={form ? "decision tight" : "decision tight pinned"}>
        {form && (
          <Frame
            busy={action.busy}
            label={`${form === "deny" ? "Deny" : "Decline"} all ${chosen.length}`}
            tone={form === "deny" ? "danger" : "primary"}
            plan={() => ({
              answer: form === "deny" ? { verb: form, reason, everywhere: false } : { verb: form, reason },
              sentence: SENTENCES[form],
            })}
            onSubmit={answerAll}
            onCancel={() => setForm(undefined)}
          >
            <Reason question="Why not?" reason={reason} onReason={setReason} />
          </Frame>
        )}
        <Progress action={action} />
        <Problem
          text={
            sent && !isOver
              ? `${sent.errors.size} of ${chosen.length} did not go through. The list above says why.`
              : undefined
          }
        />
        {!form && (
          <fieldset class="row choices" disabled={locked}>
            {!isOver && (
              <>
                <button
                  type="button"
                  class="primary"
                  onClick={({ detail }) => detail <= 1 && answerAll({ verb: "approve" })}
                >
                  Approve all {chosen.length}
                </button>
                <button type="button" onClick={() => setForm("decline")}>
                  Decline all…
                </button>
                <button type="button" onClick={() => setForm("deny")}>
                  Deny all…
                </button>
              </>
            )}
            <button type="button" class="onward" onClick={onClose}>
              Close
            </button>
          </fieldset>
        )}
      </footer>
    </article>
  );
}
