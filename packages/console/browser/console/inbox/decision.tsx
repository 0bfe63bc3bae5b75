import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { RequestView } from "../../../src/queries/request.js";
import { timeText } from "../../shared/format.js";
import { StatusPill } from "../../shared/status.js";
import { Problem, useAction } from "../parts/action.js";
import { groundsText } from "../parts/attempt.js";
import { post } from "../state/client.js";
import { useStanding } from "../state/live.js";
import { hrefOf } from "../state/route.js";
import { useShortcuts } from "../state/shortcuts.js";
import { asOf } from "./approvals.js";
import { DenyForm, GrantForm } from "./forms.js";

/** Where a request that no longer waits for this owner has got to. */
function Result({ view: { request, attempt } }: { view: RequestView }): VNode {
  const { now } = useStanding();
  const { status, answer, approvals, quorum, approvalTtlMs } = request;
  const approvers = approvals.map(({ owner }) => owner).join(" and ");
  const lapsesAt = (answer?.at ?? 0) + approvalTtlMs;
  const [title, sequel] = {
    pending: [`Approved by ${approvers}`, `It needs ${quorum} owners, and has ${approvals.length}.`],
    approved: [
      `Approved by ${approvers}`,
      now < lapsesAt
        ? `The agent may do this once, until ${timeText(lapsesAt)}.`
        : "The approval lapsed unused.",
    ],
    spent: [`Approved by ${approvers}`, ""],
    denied: [
      `Denied by ${answer?.owner}`,
      attempt ? "It had already run on an earlier answer, and may not run again." : "The agent is told why.",
    ],
    declined: [`Declined by ${answer?.owner}`, "The agent is told why, and may ask again."],
    expired: ["Expired", "Nobody answered in time."],
    lapsed: [`Approved by ${approvers}`, "The approval lapsed unused."],
    withdrawn: [
      "No longer waiting",
      attempt
        ? "It ran on other authority."
        : "Its host took it back, or another answer or the mission's end overtook it.",
    ],
  }[status];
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

export function Decision({ view, next }: { view: RequestView; next: string | undefined }): VNode {
  const { owner, now } = useStanding();
  const request = asOf(now, view.request);
  const action = useAction();
  // The version that the owner has read. A newer one is not approved until the owner says that it has been read too.
  const [seen, setSeen] = useState(request.digest);
  const [form, setForm] = useState<"deny" | "grant">();
  const footer = useRef<HTMLElement>(null);
  const approveButton = useRef<HTMLButtonElement>(null);

  const waiting = request.status === "pending" && request.approvals.every((given) => given.owner !== owner);
  const changed = waiting && seen !== request.digest;
  const deniable = request.status === "pending" || request.status === "approved";
  const grantable = waiting && !changed && request.quorum === 1;
  const shown =
    (form === "deny" && request.status !== "denied") || (form === "grant" && grantable) ? form : undefined;

  function close(): void {
    setForm(undefined);
    footer.current?.focus({ preventScroll: true });
  }
  async function answer(verb: "approve" | "deny" | "grant", terms: object = {}): Promise<void> {
    const path = `requests/${encodeURIComponent(request.id)}/${verb}`;
    if (await action.run(() => post(path, { ...terms, digest: seen }))) close();
  }
  useShortcuts({
    a: () => approveButton.current?.focus(),
    d: () => deniable && setForm("deny"),
    g: () => grantable && setForm("grant"),
    Escape: close,
  });

  const formProps = { request, busy: action.busy, onCancel: close };
  const deny = deniable && (
    <button type="button" disabled={action.busy} onClick={() => setForm("deny")}>
      {waiting ? "Deny…" : "Deny after all…"}
    </button>
  );
  return (
    <footer class={shown ? "decision tight" : "decision tight pinned"} ref={footer} tabIndex={-1}>
      {changed && (
        <p class="notice doubt" role="alert">
          The agent changed this request while it was open. Read it again before you approve.
        </p>
      )}
      <Problem text={changed ? undefined : action.problem} />
      <div class="row spread" role="status">
        {!waiting && <Result view={{ ...view, request }} />}
        {!waiting && !shown && (
          <div class="row">
            {deny}
            <a class="button" href={hrefOf("missions", request.mission)}>
              See the proof
            </a>
            {next !== undefined && (
              <a class="button primary" href={hrefOf("inbox", next)}>
                Next request
              </a>
            )}
          </div>
        )}
      </div>
      {shown === "deny" && <DenyForm {...formProps} onSubmit={(terms) => answer("deny", terms)} />}
      {shown === "grant" && <GrantForm {...formProps} onSubmit={(terms) => answer("grant", terms)} />}
      {waiting && !shown && (
        <div class="row choices">
          <button
            type="button"
            class="primary"
            ref={approveButton}
            disabled={action.busy || changed}
            // A click that continues a double click was aimed at whatever stood here before.
            onClick={({ detail }) => detail <= 1 && answer("approve")}
          >
            Approve
          </button>
          {deny}
          {grantable && (
            <button type="button" disabled={action.busy} onClick={() => setForm("grant")}>
              Grant for a while…
            </button>
          )}
          {changed && (
            <button type="button" onClick={() => setSeen(request.digest)}>
              I have read the new version
            </button>
          )}
          {request.quorum > 1 && (
            <span class="soft">
              Needs {request.quorum} owners.{" "}
              {request.approvals.map((given) => `${given.owner} has approved. `)}
            </span>
          )}
        </div>
      )}
    </footer>
  );
}
