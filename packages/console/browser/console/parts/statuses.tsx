// Names for the statuses that the API gives. Those of attempts are in `shared/`, since the verifier has them too.
import type { VNode } from "preact";
import type { MissionStatus, RequestStatus } from "../../../src/queries/status.js";
import { Pill, type Tone } from "../../shared/status.js";

export interface Label {
  readonly label: string;
  readonly tone?: Tone;
}

export const REQUEST_STATUSES: Readonly<Record<RequestStatus, Label>> = {
  pending: { label: "Waiting", tone: "accent" },
  approved: { label: "Approved", tone: "accent" },
  asked_again: { label: "Asked again", tone: "doubt" },
  spent: { label: "Approved and run" },
  denied: { label: "Denied", tone: "bad" },
  amended: { label: "Amended", tone: "accent" },
  lifted: { label: "Denial lifted" },
  declined: { label: "Declined", tone: "doubt" },
  withdrawn: { label: "Withdrawn" },
  expired: { label: "Expired", tone: "doubt" },
  lapsed: { label: "Lapsed", tone: "doubt" },
};

export const MISSION_STATUSES: Readonly<Record<MissionStatus, Label>> = {
  attention: { label: "Needs attention", tone: "doubt" },
  waiting: { label: "Waiting", tone: "accent" },
  running: { label: "Running" },
  closed: { label: "Closed" },
  quiet: { label: "Nothing waits" },
};

export function LabelPill({ of: { label, tone } }: { of: Label }): VNode {
  return <Pill tone={tone}>{label}</Pill>;
}
