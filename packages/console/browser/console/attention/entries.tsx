import type { VNode } from "preact";
import type { AttentionView } from "../../../src/queries/attention.js";
import type { AttemptView } from "../../../src/queries/status.js";
import { listText, timeText } from "../../shared/format.js";
import { Pill, StatusPill } from "../../shared/status.js";
import { Progress } from "../parts/action.js";
import { Findings, groundsText } from "../parts/attempt.js";
import { Confirmed, useRowAction } from "../parts/confirmed.js";
import { EffectLine } from "../parts/effect-line.js";
import { Facts, Outlook, Value } from "../parts/values.js";
import { gistOf, titleOf } from "../parts/words.js";
import { useDraft } from "../state/draft.js";
import { useStanding } from "../state/live.js";
import { hrefOf } from "../state/route.js";

function Evidence({ attempt: { claim, settlement } }: { attempt: AttemptView }): VNode {
  const { before, expected, args } = claim;
  if (claim.erased) return <p class="soft">What it said has been erased.</p>;
  return (
    <>
      {!settlement?.differences?.length && expected !== undefined && (
        <Outlook before={before} expected={expected} head="Before" />
      )}
      {settlement && <Findings settlement={settlement} />}
      <details>
        <summary>Exact arguments</summary>
        <div class="inset">
          <Value value={args} exact />
        </div>
      </details>
    </>
  );
}

const RESOLUTIONS = [
  {
    label: "It happened",
    question: "You have seen it in the target system. It is recorded on your word, and not as verified.",
    done: "It is recorded on your word as having happened.",
    body: { applied: true },
  },
  {
    label: "It did not happen",
    question: "You are sure that it has not happened and cannot still land. The agent may then do it again.",
    done: "It is recorded on your word as not having happened.",
    body: { applied: false },
  },
];

function Review({ id, subject }: { id: string; subject: string }): VNode {
  const [note, setNote] = useDraft(id);
  const action = useRowAction(subject, note && `Your note was not recorded: “${note}”`);
  return (
    <form
      class="tight"
      onSubmit={async (event) => {
        event.preventDefault();
        const path = `attention/${encodeURIComponent(id)}/review`;
        if (await action.send(path, { note }, () => "Your review is recorded.")) setNote("");
      }}
    >
      <label class="tight">
        <span class="soft">What you did about it</span>
        <input
          required
          pattern=".*\S.*"
          maxLength={2000}
          autocomplete="off"
          value={note}
          onInput={({ currentTarget }) => setNote(currentTarget.value)}
        />
      </label>
      <div class="row">
        <button type="submit" disabled={action.busy}>
          Mark as reviewed
        </button>
        <Progress action={action} />
      </div>
    </form>
  );
}

const LABELS = { lapsed: "Lapsed", expired: "Expired", unconsumed: "Not followed up", breaker: "Open" };

export function AttentionEntry({ entry }: { entry: AttentionView }): VNode {
  const { owner, admins } = useStanding();
  const { kind, id, effect, description, mission, attempt, requestId, name, at, message } = entry;
  const call = effect && { effect, description };
  const subject = call ? (description ?? `${titleOf(call)} (${gistOf(call)})`) : `The breaker ${name}`;
  const isInDoubt = kind === "unknown" || kind === "mismatch";
  const plain =
    kind === "unconsumed"
      ? `It left things “${name}”, and the step that should follow has not run in time.`
      : message;
  const pill = isInDoubt ? <StatusPill status={kind} /> : <Pill tone="doubt">{LABELS[kind]}</Pill>;
  return (
    <li class="tight">
      {call && <EffectLine call={call}>{pill}</EffectLine>}
      <p>
        {isInDoubt ? groundsText(kind, attempt?.status === kind ? attempt.settlement : undefined) : plain}
      </p>
      <Facts
        facts={{
          Mission: mission && <a href={hrefOf("missions", mission)}>{mission}</a>,
          Tool: attempt?.claim.tool,
          Since: timeText(at),
          Request: requestId && <a href={hrefOf("inbox", requestId)}>Open it</a>,
        }}
      />
      {isInDoubt && attempt && <Evidence attempt={attempt} />}
      {admins && !admins.includes(owner) ? (
        <p class="soft">Only {listText(admins, "or")} may take this off the list.</p>
      ) : kind === "unknown" ? (
        <Confirmed subject={subject} path={`attempts/${id}/resolve`} choices={RESOLUTIONS} />
      ) : (
        <Review id={id} subject={subject} />
      )}
    </li>
  );
}
