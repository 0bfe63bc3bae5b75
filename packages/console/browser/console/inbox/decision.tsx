import type { ApprovalRequest } from "@sprag/core";
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { RequestView } from "../../../src/queries/request.js";
import { StatusPill } from "../../shared/status.js";
import { AmendForm, DeclineForm, DenyForm, GrantForm } from "../answers/forms.js";
import { type Answer, isRecorded, send, storyOf, whyNotRecorded } from "../answers/record.js";
import { Problem, Progress, useAction } from "../parts/action.js";
import { groundsText } from "../parts/attempt.js";
import { isBuiltIn } from "../parts/words.js";
import type { ApiError } from "../state/client.js";
import { useDraft } from "../state/draft.js";
import { useStanding } from "../state/live.js";
import { hrefOf } from "../state/route.js";
import { useSettled, useShortcuts } from "../state/shortcuts.js";

type Form = "amend" | "decline" | "deny" | "grant";

const FORMS = { amend: AmendForm, decline: DeclineForm, deny: DenyForm, grant: GrantForm };

/** Where a request has got to, once it has any answer. */
export function Story({ view }: { view: RequestView }): VNode {
  const { attempt } = view;
  const [title, sequel] = storyOf(view);
  return (
    <div class="result">
      <p class="row">
        <strong>{title}</strong> {attempt && <StatusPill status={attempt.status} />}
      </p>
      <p class="soft">
        {sequel} {attempt && groundsText(attempt.status, attempt.settlement)}
      </p>
    </div>
  );
}

/** The label of each form that this owner can use now. */
function formsFor(
  { request, status, mine, noGrant, ownDenials, amendmentStatus }: RequestView,
  changed: boolean,
): Partial<Record<Form, string>> {
  if (request.erased) return {};
  if (status === "denied" || amendmentStatus === "spent")
    return ownDenials.some(({ cover, everywhere }) => cover === "target" && everywhere)
      ? {}
      : { deny: "Widen…" };
  if (status === "approved" || status === "asked_again" || status === "amended")
    return { deny: "Deny after all…" };
  if (status !== "pending") return {};
  const mayAllow = mine && !changed;
  return {
    ...(mayAllow && !isBuiltIn(request.effect) && { amend: "Amend…" }),
    decline: "Decline…",
    deny: "Deny…",
    ...(mayAllow && !noGrant && { grant: "Grant for a while…" }),
  };
}

interface DecisionProps {
  readonly view: RequestView;
  /** Whether the last read of `view` went through. */
  readonly isFresh: boolean;
  /** The wording that the owner has read. A newer one is not approved until the owner says that it has been read too. */
  readonly seen: ApprovalRequest;
  onSeen(): void;
  readonly next: string | undefined;
}

export function Decision({ view, isFresh, seen, onSeen, next }: DecisionProps): VNode {
  const { owner, trouble } = useStanding();
  const { request, status, mine, ownDenials, askedAgainIn } = view;
  const action = useAction();
  const locked = !useSettled() || action.busy;
  const [form, setForm] = useState<Form>();
  const [reason, setReason] = useDraft(request.id);
  const [sent, setSent] = useState<{ answer: Answer; error?: ApiError }>();
  const footer = useRef<HTMLElement>(null);
  const approveButton = useRef<HTMLButtonElement>(null);

  const waiting = status === "pending";
  const changed = waiting && seen.digest !== request.digest;
  const forms = formsFor(view, changed);
  const widens = status === "denied" ? ownDenials.at(-1) : undefined;
  const done = sent !== undefined && isRecorded(sent.answer, view, owner);

  function open(chosen?: Form): void {
    setSent(undefined);
    setForm(chosen);
    if (chosen && widens && !reason) setReason(widens.reason);
    if (!chosen) footer.current?.focus({ preventScroll: true });
  }
  async function answer(given: Answer): Promise<void> {
    setSent(undefined);
    const result = await action.run(() => send(seen, given));
    if (result) setSent({ answer: given, error: result.error });
  }
  useEffect(() => {
    if (!done) return;
    setReason("");
    open();
  }, [done]);
  useEffect(() => {
    if (!trouble) setSent((last) => (last?.error?.code === "unauthenticated" ? undefined : last));
  }, [trouble]);
  const opener = (name: Form) => () => forms[name] && !locked && open(name);
  useShortcuts({
    a: () => approveButton.current?.focus(),
    e: opener("amend"),
    n: opener("decline"),
    d: opener("deny"),
    g: opener("grant"),
    Escape: () => open(),
  });

  // A form stays open whatever becomes of the request, so that nothing typed is lost without a word.
  const Form = form && !done && FORMS[form];
  const buttons = Object.entries(forms).map(([name, label]) => (
    <button key={name} type="button" disabled={locked} onClick={opener(name as Form)}>
      {label}
    </button>
  ));
  const sequel = askedAgainIn ?? ownDenials.findLast(({ amendment }) => amendment)?.amendment?.requestId;
  return (
    <footer class={Form ? "decision tight" : "decision tight pinned"} ref={footer} tabIndex={-1}>
      {changed && (
        <p class="notice doubt" role="alert">
          The agent changed this request while it was open. Read it again before you approve.
        </p>
      )}
      <div role="status">{(!waiting || request.approvals.length > 0) && <Story view={view} />}</div>
      {Form && (
        <Form
          {...{ request, reason, widens }}
          toGrant={view.toGrant}
          busy={action.busy}
          onReason={setReason}
          onSubmit={answer}
          onCancel={() => open()}
        />
      )}
      <Progress action={action} />
      {sent && !done && (
        <Problem text={whyNotRecorded(sent.answer, sent.error, view, isFresh)} error={sent.error} />
      )}
      {!Form && (
        <div class="row choices">
          {mine && (
            <button
              type="button"
              class="primary"
              ref={approveButton}
              disabled={locked || changed}
              // A click that continues a double click was aimed at whatever stood here before.
              onClick={({ detail }) => detail <= 1 && answer({ verb: "approve" })}
            >
              Approve
            </button>
          )}
          {buttons}
          {changed && (
            <button type="button" onClick={() => [setSent(undefined), onSeen()]}>
              I have read the new version
            </button>
          )}
          {sequel && (
            <a class="button" href={hrefOf("inbox", sequel)}>
              See the new request
            </a>
          )}
          {!waiting && (
            <a class="button" href={hrefOf("missions", request.mission)}>
              See the proof
            </a>
          )}
          {!mine && next !== undefined && (
            <a class="button primary onward" href={hrefOf("inbox", next)}>
              Next request
            </a>
          )}
        </div>
      )}
    </footer>
  );
}
