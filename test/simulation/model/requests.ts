import { isDeepStrictEqual } from "node:util";
import { ADMIN, APPROVAL_MS, ESCALATION_MS } from "../catalogue.js";
import type { World } from "../world.js";
import { type Panel, panelOfDenial, panelsByRules, panelsShown, type Word, waitOf } from "./approvers.js";
import { type Books, forbids, holdsIn, sameEffect } from "./books.js";

/** One request, through all its wordings. */
export class Question {
  /** When each owner approved its present wording. */
  readonly approvedAt = new Map<string, number>();
  readonly approvedDigests = new Set<string>();
  /** Its last approver was told that no other is missing. */
  isApproved = false;
  /** How it ended. Running out of time needs no event, so it may not show here. */
  ending?: string;
  expiresAt: number;
  /** Whose word the rules wanted when they last asked about this wording. A looser policy takes none away. */
  panels: Panel[] = [];
  /** For an amendment: whose word the original needed. */
  inherited: Panel[] = [];
  /** The signature of its latest approval. */
  signed?: string;
  /** Its row was made to look approved, and so may lapse. */
  isForged = false;
  /** Its mission closed after a forgery. That withdrew it if a call had since put its row back to waiting. */
  mayBeWithdrawn = false;

  constructor(
    public request,
    readonly openedAt: number,
  ) {}

  /** The approvals that have not lapsed. */
  words(at: number): Word[] {
    return [...this.approvedAt]
      .filter(([, given]) => at < given + APPROVAL_MS)
      .map(([owner, given]) => ({ owner, waitedMs: given - this.openedAt }));
  }

  isOpen(at: number): boolean {
    return !this.ending && (this.isApproved ? this.words(at).length > 0 : at < this.expiresAt);
  }
}

export function questionsAbout(books: Books, { mission, effect }): Question[] {
  return [...books.questions.values()].filter(
    ({ request }) => request.mission === mission && sameEffect(request.effect, effect),
  );
}

/** `runApproved` gives each call the id of its request as a fact. It acts on nothing but an approval that stands. */
export function checkUnattended(world: World, books: Books, { facts }, at: number): void {
  const question = books.questions.get(facts?.resumes);
  if (!question) return;
  const stands = question.isOpen(at) && question.approvedAt.size > 0;
  world.check(stands, "unattended", `runApproved took up ${facts.resumes}, which had ended`);
}

/** Follows an event in the life of a request. */
export function followRequests(world: World, books: Books, event, hasAdmins: boolean): void {
  const { type, at, owner, requestId } = event;
  const question = books.questions.get(requestId);
  const must = (holds: unknown, check: string, fault: string) =>
    world.check(holds, check, `${requestId} was ${type} ${fault}`);
  const end = (questions: Iterable<Question>, ending: string) => {
    for (const one of questions) if (one.isOpen(at)) one.ending = ending;
  };

  switch (type) {
    case "requested":
      requested(world, books, event);
      break;
    case "approved":
      must(question.request.digest === event.digest, "authority", "in another wording");
      must(!question.ending, "authority", `after it was ${question.ending}`);
      must(question.isOpen(at), "expiry", "after its time");
      question.approvedAt.set(owner, at);
      question.approvedDigests.add(event.digest);
      question.isApproved = event.missing === 0;
      question.signed = event.signed;
      break;
    case "claimed":
      end(questionsAbout(books, event), "overtaken");
      // A claim is the answer that a decline was waiting for.
      for (const one of questionsAbout(books, event)) if (one.ending === "declined") one.ending = "overtaken";
      break;
    case "denied":
      denied(books, event, end);
      break;
    case "lifted":
      world.check(
        !hasAdmins || books.denials.get(event.denialId).panel.owners.includes(owner),
        "approver",
        `${owner} lifted ${event.denialId}`,
      );
      break;
    case "declined":
      end(questionsAbout(books, question.request), "overtaken");
      question.ending = type;
      break;
    case "mission_closed":
      end(
        [...books.questions.values()].filter(
          (one) => one.request.mission === event.mission && !one.isApproved && !one.isForged,
        ),
        "closed",
      );
      for (const one of books.questions.values())
        one.mayBeWithdrawn ||= one.isForged && one.request.mission === event.mission;
      break;
    case "withdrawn":
      question.ending = type;
      break;
    case "expired":
    case "lapsed":
      must(!question.isOpen(at) || question.isForged, "expiry", "before its time");
      question.ending ??= type;
      break;
    case "escalated":
      must(at >= question.openedAt + ESCALATION_MS, "expiry", "before its time");
      break;
    case "resolved":
    case "reviewed":
    case "capacity_set":
      world.check(!hasAdmins || owner === ADMIN, "approver", `${owner}, who is no admin, has ${type}`);
      break;
  }
}

function requested(world: World, books: Books, { request, at, writer }): void {
  const { id, digest, amends } = request;
  checkNotAnswered(world, books, request, at);
  if (!amends && !books.asked.has(`${id} ${digest}`)) checkUnattended(world, books, request, at);

  const known = books.questions.get(id);
  const original = !known && books.questions.get(amends?.requestId);
  const question = known ?? new Question(request, original ? original.openedAt : at);
  if (original) {
    question.inherited = [...original.inherited, ...original.panels];
    question.expiresAt = Math.max(original.expiresAt, at + APPROVAL_MS);
  } else {
    if (!known || known.isApproved) question.expiresAt = at + waitOf(request, writer);
    const isReworded = question.request.digest !== digest;
    if (isReworded) question.approvedAt.clear();
    // An amendment's `before` is its original's, so the rules have the last word on it at its claim.
    if (!amends && (isReworded || !writer.loose)) question.panels = panelsByRules(request, writer);
  }
  Object.assign(question, { request, isApproved: false });
  books.questions.set(id, question);
}

/** Owners who have said yes are not asked the same thing again while their answer stands. */
function checkNotAnswered(world: World, books: Books, request, at: number): void {
  for (const [id, question] of books.questions) {
    const { digest, approvers } = question.request;
    const stands =
      question.isApproved && !question.ending && question.words(at).length === question.approvedAt.size;
    const same = digest === request.digest && isDeepStrictEqual(approvers, request.approvers);
    world.check(!stands || !same, "lost_answer", `${id} was asked again`);
  }
}

function denied(books: Books, { denial, seq, at }, end): void {
  const question = books.questions.get(denial.requestId);
  const denier = { owner: denial.owner, waitedMs: at - question.openedAt };
  const panel = panelOfDenial(panelsShown(question.request), denier);
  if (!denial.amendment) end(amendmentsOf(books, denial.requestId), "denied");
  books.denials.set(denial.id, { ...denial, seq, panel });
  question.ending = "denied";
  end(
    [...books.questions.values()].filter(
      ({ request }) => holdsIn(denial, request.mission) && forbids(denial, request.effect),
    ),
    "denied",
  );
}

/** What a request was amended to, and what that was amended to in turn. A lift ends no amendment. */
export function amendmentsOf(books: Books, id: string): Question[] {
  return [...books.denials.values()]
    .filter(({ requestId, amendment }) => requestId === id && amendment)
    .flatMap(({ amendment: { requestId } }) => [
      books.questions.get(requestId),
      ...amendmentsOf(books, requestId),
    ]);
}
