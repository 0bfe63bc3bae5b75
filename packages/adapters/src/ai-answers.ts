import { type ApprovalRequest, SpragError } from "@sprag/core";
import { type Owner, requestFor } from "@sprag/firewall";
import {
  asSchema,
  type FlexibleSchema,
  type ModelMessage,
  type ToolApprovalRequest,
  type ToolApprovalResponse,
  type ToolCallPart,
} from "ai";
import { answerPaused, FIND_PAUSED, type FindPaused, type PausedCall, rejectionOf } from "./answers.js";

/** A chat as `generateText` is given it. Its context is `toolsContext` on version 7, and `experimental_context` on 6. */
export interface Conversation {
  readonly tools: Readonly<Record<string, object>>;
  readonly messages: ModelMessage[];
  readonly toolsContext?: Readonly<Record<string, unknown>>;
  readonly experimental_context?: unknown;
}

interface Pause {
  readonly call: ToolCallPart;
  readonly request: ToolApprovalRequest;
  readonly response: ToolApprovalResponse;
}

/** The approval responses in the last message, each with the call that it answers. */
export function responsesIn(messages: readonly ModelMessage[]): Pause[] {
  const last = messages.at(-1);
  if (last?.role !== "tool") return [];
  const said = messages.flatMap(({ role, content }) =>
    role === "assistant" && typeof content !== "string" ? content : [],
  );
  return last.content.flatMap((response) => {
    if (response.type !== "tool-approval-response") return [];
    const request = said.findLast(
      (part) => part.type === "tool-approval-request" && part.approvalId === response.approvalId,
    );
    if (request?.type !== "tool-approval-request") return [];
    const callId = request.toolCallId;
    const call = said.findLast((part) => part.type === "tool-call" && part.toolCallId === callId);
    const finished = last.content.some((part) => part.type === "tool-result" && part.toolCallId === callId);
    return call?.type === "tool-call" && !finished ? [{ call, request, response }] : [];
  });
}

/** The governed call that a pause is before. */
async function pausedCall(
  { tools, messages, toolsContext, experimental_context }: Conversation,
  { call: { toolName, toolCallId, input }, request }: Pause,
): Promise<PausedCall | undefined> {
  const tool = Object(tools[toolName]);
  const find: FindPaused<object> | undefined = tool[FIND_PAUSED];
  if (!find) return undefined;
  const context = await parsed(tool.contextSchema, toolsContext?.[toolName], `toolsContext.${toolName}`);
  // A saved message has lost what the schema's transforms made, such as a date. The request keeps their input.
  const args =
    "inputSchemaInput" in request
      ? await parsed(tool.inputSchema, request.inputSchemaInput, `The input of ${toolCallId}`)
      : input;
  return find(args, { toolCallId, messages, context, experimental_context }, toolCallId);
}

/**
 * Sprag's open request for each `tool-approval-request` of the model's last turn, by its `approvalId`. The SDK's own
 * part has no room for it. A request has its digest, so it is not for the model.
 *
 * @example
 * messages.push(...result.response.messages);
 * for (const { approvalId, request } of await requestsFor({ tools, messages })) show(approvalId, request.description);
 */
export async function requestsFor(
  conversation: Conversation,
): Promise<{ approvalId: string; toolCallId: string; request: ApprovalRequest }[]> {
  const { content = "" } = conversation.messages.findLast(({ role }) => role === "assistant") ?? {};
  const responses = [...content].flatMap((part): ToolApprovalResponse[] =>
    typeof part !== "string" && part.type === "tool-approval-request"
      ? [{ type: "tool-approval-response", approvalId: part.approvalId, approved: true }]
      : [],
  );
  // A call's place in the conversation is counted as it will be at the resume.
  const messages: ModelMessage[] = [...conversation.messages, { role: "tool", content: responses }];
  const found = [];
  for (const pause of responsesIn(messages)) {
    const paused = await pausedCall({ ...conversation, messages }, pause);
    const request = paused && (await requestFor(paused.firewall, paused.call));
    const { approvalId, toolCallId } = pause.request;
    if (request) found.push({ approvalId, toolCallId, request });
  }
  return found;
}

/**
 * Records the approval responses in the last message as an owner's answers, and returns the ids of the requests that
 * they answered. Until this is called they count for nothing, so call it only for a sender whom you have authenticated.
 * A response to a call that Sprag never asked about is passed over. A rejection is a denial, or with `decline` a
 * decline, and its `reason` in `messages` is set to what the model must be told.
 *
 * @example
 * await recordAnswers(owner(firewall, session.user), { tools, messages });
 * await generateText({ model, tools, messages });
 */
export async function recordAnswers(
  owner: Owner,
  { decline, ...conversation }: Conversation & { readonly decline?: boolean },
): Promise<string[]> {
  const answered: string[] = [];
  for (const pause of responsesIn(conversation.messages)) {
    const paused = await pausedCall(conversation, pause);
    if (!paused) continue;
    const { response } = pause;
    const answer = { approved: response.approved, reason: response.reason, decline };
    const request = await answerPaused(owner, paused, answer);
    if (request) answered.push(request.id);
    // A frozen message keeps the reason that it has.
    if (!answer.approved) Reflect.set(response, "reason", await rejectionOf(paused, answer));
  }
  return answered;
}

/** A value as the SDK gives it to a tool that has this schema for it. @throws SpragError `invalid_argument` */
export async function parsed(
  schema: FlexibleSchema | undefined,
  value: unknown,
  name: string,
): Promise<unknown> {
  const result = schema && (await asSchema(schema).validate?.(value));
  if (!result) return value;
  if (result.success) return result.value;
  const message = `${name} does not fit the tool's schema: ${result.error.message}`;
  throw new SpragError("invalid_argument", message, { cause: result.error });
}
