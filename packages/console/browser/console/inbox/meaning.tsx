// What a request would do, shown as what it is: a command, a diff, a promise, a plan or a set of values.
import type { ApprovalRequest, Effect } from "@sprag/core";
import type { ComponentChildren, VNode } from "preact";
import type { FileChange } from "../../../src/file-changes.js";
import type { RequestView } from "../../../src/queries/request.js";
import { counted, timeText } from "../../shared/format.js";
import { marked } from "../../shared/marks.js";
import { Pill } from "../../shared/status.js";
import { Unread } from "../parts/action.js";
import { CapacityBars, PlanChanges, Promised } from "../parts/capacity.js";
import { Patch } from "../parts/patch.js";
import { Outlook, useFold, Value } from "../parts/values.js";
import { ACCEPTANCE, isBuiltIn, PROMOTION, REPLAN, titleOf } from "../parts/words.js";
import { useLive } from "../state/live.js";
import { hrefOf } from "../state/route.js";

function Section({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <section class="tight" aria-label={title}>
      <h3>{title}</h3>
      {children}
    </section>
  );
}

const MAX_COMMAND = 4000;

function Command({ command }: { command: string }): VNode {
  const [shown, more] = useFold(command.length, MAX_COMMAND, "character");
  return (
    <>
      <pre class="command inset">{marked(command.slice(0, shown), "command")}</pre>
      {more}
    </>
  );
}

function FileDiff({ request: { id, digest } }: { request: ApprovalRequest }): VNode {
  const live = useLive<FileChange[]>(`requests/${encodeURIComponent(id)}/diff?digest=${digest}`, "once");
  if (!live.data) return <Unread live={live} />;
  return (
    <>
      {live.data.map(({ title, lines, note }) => (
        <div key={title} class="tight">
          <p class="soft">
            {title} {note}
          </p>
          {lines.length > 0 && <Patch patch={lines.join("\n")} />}
        </div>
      ))}
    </>
  );
}

/** The params, but for those that are shown in a better way. */
function Params({
  effect: { params, secret = [] },
  except = [],
}: {
  effect: Effect;
  except?: readonly string[];
}): VNode {
  const { command, patch } = params;
  const shown = Object.entries(params)
    .filter(
      ([name, value]) =>
        !except.includes(name) && !(["command", "patch"].includes(name) && typeof value === "string"),
    )
    .map(([name, value]) => [name, secret.includes(name) ? "(secret)" : value]);
  return (
    <>
      {typeof command === "string" && <Command command={command} />}
      {typeof patch === "string" && <Patch patch={patch} />}
      {shown.length > 0 && (
        <div class="inset">
          <Value value={Object.fromEntries(shown)} />
        </div>
      )}
    </>
  );
}

const MAX_PARTS = 12;

/** The effects that a call implies, with those that need an owner first. */
function Parts({ request: { parts = [], reasons } }: { request: ApprovalRequest }): VNode | null {
  const [shown, more] = useFold(parts.length, MAX_PARTS, "part");
  if (parts.length === 0) return null;
  const asked = new Set(reasons.map(({ part }) => part?.fingerprint));
  const isAsked = ({ fingerprint }: Effect) => asked.has(fingerprint);
  return (
    <Section title="What it amounts to">
      <ul class="rows">
        {[...parts.filter(isAsked), ...parts.filter((part) => !isAsked(part))].slice(0, shown).map((part) => (
          <li key={part.fingerprint}>
            <p class="line">
              <strong>{titleOf({ effect: part })}</strong>
              {isAsked(part) && <Pill tone="accent">Needs an owner</Pill>}
            </p>
            <Value value={part.params} inline />
          </li>
        ))}
      </ul>
      {more}
    </Section>
  );
}

const changeTitle = (status: RequestView["status"]): string =>
  status === "pending" || status === "approved" ? "What will change" : "What it was to change";

function BuiltIn({ view: { request, capacity, status } }: { view: RequestView }): VNode | null {
  const { type, params } = request.effect;
  if (type === PROMOTION) {
    const files = Number(Object(params.changes).files);
    return (
      <Section title={changeTitle(status)}>
        <p>
          Promoting the run makes its {counted(files, "change")} real.{" "}
          <a href={hrefOf("runs", String(params.run))}>See its diff</a>
        </p>
      </Section>
    );
  }
  if (!capacity) return null;
  const { obligation } = Object(request.expected);
  return (
    <Section title={changeTitle(status)}>
      {type === REPLAN && <PlanChanges plan={request} />}
      {type === REPLAN && <CapacityBars capacity={capacity} plan={request} />}
      {type === ACCEPTANCE && obligation && <Promised obligation={obligation} />}
      {type === ACCEPTANCE && (
        <CapacityBars
          capacity={capacity}
          withNow
          taking={status === "pending" || status === "approved" ? obligation?.allowance : undefined}
        />
      )}
    </Section>
  );
}

export function Meaning({ view }: { view: RequestView }): VNode {
  const { request, readAt, status } = view;
  const { effect, before, expected } = request;
  if (request.erased) return <p class="notice">What it said has been erased.</p>;
  if (isBuiltIn(effect)) return <BuiltIn view={view} />;
  const isEdit = effect.type === "file.edit" || effect.type === "file.write";
  // The state of a file is a digest, which tells a person nothing.
  const hasState = !effect.type.startsWith("file.") && (before !== undefined || expected !== undefined);
  // What an amendment expects is worked out only when its call is made.
  const isExpectationKnown = expected !== undefined || !request.amends;
  return (
    <>
      <Section title="What it does">
        <Params effect={effect} except={isEdit ? ["content", "edits"] : []} />
        {isEdit && <FileDiff request={request} />}
      </Section>
      <Parts request={request} />
      {hasState && isExpectationKnown && (
        <Section title={changeTitle(status)}>
          <Outlook before={before} expected={expected} head="When asked" />
          {before !== undefined && <p class="soft">As read when the agent asked, {timeText(readAt)}.</p>}
          {expected === undefined && <p class="soft">This action names no state to expect afterwards.</p>}
        </Section>
      )}
    </>
  );
}
