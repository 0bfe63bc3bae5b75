import type { ApprovalRequest } from "@sprag/core";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { RequestView } from "../../../src/queries/request.js";
import { timeText } from "../../shared/format.js";
import { Unread } from "../parts/action.js";
import { LabelPill, REQUEST_STATUSES } from "../parts/statuses.js";
import { Facts, Value } from "../parts/values.js";
import { gistOf, isBuiltIn, titleOf } from "../parts/words.js";
import { useLive, useStanding } from "../state/live.js";
import { hrefOf } from "../state/route.js";
import { approversText, OwnGrant, RelatedDenials, Since, WhatChanged, Why } from "./context.js";
import { Decision } from "./decision.js";
import { Meaning } from "./meaning.js";
import { Origins } from "./origins.js";

export const requestPath = (id: string): string => `requests/${encodeURIComponent(id)}`;

function Header({ view: { request, status } }: { view: RequestView }): VNode {
  const { admins, now } = useStanding();
  const { effect, mission, tool, server, expiresAt, amends } = request;
  const waiting = status === "pending";
  return (
    <header class="tight">
      <div>
        <div class="line">
          <h2 class="title">{titleOf(request)}</h2>
          <LabelPill of={REQUEST_STATUSES[status]} />
        </div>
        {!request.description && <p class="gist">{gistOf(request)}</p>}
      </div>
      <Facts
        facts={{
          Mission: <a href={hrefOf("missions", mission)}>{mission}</a>,
          Agent: request.actor,
          Tool: !isBuiltIn(effect) && (server ? `${tool}, of ${server}` : tool),
          "Acts on": !isBuiltIn(effect) && effect.targets.join(", "),
          "Charged to": request.obligation,
          "Who may approve": waiting && approversText(request, admins, now),
          Until: waiting && expiresAt !== undefined && timeText(expiresAt),
          Amends: amends && <a href={hrefOf("inbox", amends.requestId)}>the original request</a>,
        }}
      />
    </header>
  );
}

function Exact({
  request: { id, digest, args, effect, before, expected },
}: {
  request: ApprovalRequest;
}): VNode {
  const record = { arguments: args, effect: effect.type, params: effect.params, before, expected };
  return (
    <details>
      <summary>Exact arguments, ids and digest</summary>
      <div class="tight">
        <div class="inset">
          <Value value={JSON.parse(JSON.stringify(record))} exact />
        </div>
        <p class="digest soft">
          Request <code>{id}</code>. An answer holds for this digest only: <code>{digest}</code>
        </p>
      </div>
    </details>
  );
}

function Request({
  view,
  isFresh,
  next,
}: {
  view: RequestView;
  isFresh: boolean;
  next: string | undefined;
}): VNode {
  const { request } = view;
  const [seen, setSeen] = useState(request);
  return (
    <article class="card request">
      <div class="stack">
        <Header view={view} />
        {!request.erased && <Why request={request} />}
        <Origins reasons={request.reasons} />
        <WhatChanged view={view} seen={seen} />
        <Since view={view} />
        <RelatedDenials view={view} />
        <Meaning view={view} />
        <OwnGrant view={view} />
        {!request.erased && <Exact request={request} />}
      </div>
      <Decision view={view} isFresh={isFresh} seen={seen} onSeen={() => setSeen(request)} next={next} />
    </article>
  );
}

interface DetailProps {
  readonly id: string;
  readonly next: string | undefined;
  /** Is told the request's place in the inbox, which it keeps after it has left the list. */
  onPlace(seq: number): void;
}

export function RequestDetail({ id, next, onPlace }: DetailProps): VNode {
  const live = useLive<RequestView>(requestPath(id));
  const seq = live.data?.seq;
  useEffect(() => {
    if (seq !== undefined) onPlace(seq);
  }, [seq]);
  return live.data ? <Request view={live.data} isFresh={!live.error} next={next} /> : <Unread live={live} />;
}
