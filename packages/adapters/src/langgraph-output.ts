import { coerceMessageLikeToMessage, type MessageContent } from "@langchain/core/messages";
import { isDirectToolOutput, ToolMessage } from "@langchain/core/messages/tool";
import { Command, isCommand } from "@langchain/langgraph";
import {
  isObject,
  isSuccess,
  mapDeep,
  type Outcome,
  type ToolResult,
  toToolResult,
  usableBlock,
} from "@sprag/core";
import { noticeOf } from "./notice.js";

/** The call that an output is for. Without an `id`, the tool was invoked directly, and not for a model. */
export interface ToolCall {
  readonly name: string;
  readonly metadata: Record<string, unknown> | undefined;
  readonly id: string | undefined;
  readonly place: string;
}

/** What a tool gave, with the number of resume values that it took. */
interface Output {
  readonly content: unknown;
  readonly artifact?: unknown;
  readonly answers: number;
}

/** The key of a stored result that is more than its JSON, so that a replay can make it again. */
const KIND = "sprag/output";

interface Kept extends Output, Pick<ToolCall, "id" | "place"> {
  readonly [KIND]: "value" | "message" | "command";
  /** A command's JSON leaves this out. */
  readonly graph?: string;
}

const isKept = (result: unknown): result is Kept => isObject(result) && KIND in result;

/** The result to store. Data that only looks like a kept output is wrapped too, so that it never becomes a command. */
export function keep(output: Output, { id, place }: ToolCall): unknown {
  const { content, artifact, answers } = output;
  const kind = !isDirectToolOutput(content) ? "value" : isCommand(content) ? "command" : "message";
  if (kind === "value" && artifact === undefined && answers === 0 && !isKept(content)) return content;
  const graph = kind === "command" ? (content as Command).graph : undefined;
  return { [KIND]: kind, ...output, id, place, graph };
}

/** The tool's own result, from the one that is stored. */
function contentOf(result: unknown): unknown {
  if (!isKept(result)) return result;
  const { [KIND]: kind, content, graph } = result;
  if (kind === "value" || isDirectToolOutput(content)) return content;
  const revived = mapDeep(content, (value) =>
    isStoredMessage(value) ? coerceMessageLikeToMessage(value as never) : value,
  );
  return kind === "command" ? new Command({ ...(revived as object), graph }) : revived;
}

function isStoredMessage(value: unknown): boolean {
  return isObject(value) && value.lc === 1 && Array.isArray(value.id) && value.id.includes("messages");
}

/** A `ToolMessage`, or the plain object that a state's reducer makes one of. */
type MessageLike = Pick<ToolMessage, "content" | "status" | "artifact" | "tool_call_id">;

const answering =
  (id: string | undefined) =>
  (value: unknown): value is MessageLike =>
    isObject(value) && id !== undefined && value.tool_call_id === id;

/** The message that the model gets of a tool's own `ToolMessage` or `Command`. */
export function messageIn(content: unknown, id: string | undefined): MessageLike | undefined {
  if (!isDirectToolOutput(content)) return undefined;
  if (ToolMessage.isInstance(content)) return content;
  let found: MessageLike | undefined;
  mapDeep(Object(content).update, (value) => {
    if (answering(id)(value)) found = value;
    return value;
  });
  return found;
}

/** Without one of these, a list of things that have a `type` is data, which no provider would take as content. */
const BLOCK_TYPE = /^(text|image|audio|video|file|document|search_result|input_|media|resource)/;

function isBlocks(content: unknown): content is Exclude<MessageContent, string> {
  if (!Array.isArray(content) || !content.every((block) => isObject(block) && "type" in block)) return false;
  return content.some(({ type }) => BLOCK_TYPE.test(String(type)));
}

/** What a governed tool returns for an outcome. */
export function toolOutputOf(outcome: Outcome, call: ToolCall): Output {
  const result = "result" in outcome ? outcome.result : undefined;
  const kept = isKept(result) ? result : undefined;
  const own = contentOf(result);
  const isOwnCall = kept?.id === call.id && kept?.place === call.place;
  const message = messageIn(own, kept?.id);
  const shown = isDirectToolOutput(own) ? message?.content : own;
  const told = toToolResult({ ...outcome, result: shown } as Outcome);
  const notice = noticeOf(told);
  const artifact = message?.artifact ?? kept?.artifact;
  const output = (content: unknown) => ({ content, artifact, answers: (isOwnCall && kept?.answers) || 0 });

  // LangChain gives content blocks to the model as they are, but only in answer to a tool call.
  const hasBlocks = isBlocks(shown) && call.id !== undefined;
  if (!notice && (isDirectToolOutput(own) || hasBlocks)) return output(own);
  if (call.id === undefined) return output(told);

  const content = hasBlocks
    ? [...shown.map(usableBlock), { type: "text", text: notice }]
    : JSON.stringify(told);
  const reply = toolMessage(call, told, { content, artifact } as MessageLike, message);
  // Another call's command has changed the state already. This call's own has not, if its node is run again.
  if (!(own instanceof Command) || !isOwnCall || !(message || isSuccess(told))) return output(reply);
  const update = mapDeep(own.update, (value) => (answering(call.id)(value) ? reply : value));
  return output(
    new Command({ update: update as never, goto: own.goto, graph: own.graph, resume: own.resume }),
  );
}

function toolMessage(
  call: ToolCall,
  told: ToolResult,
  { content, artifact }: MessageLike,
  own?: MessageLike,
): ToolMessage {
  const {
    name = call.name,
    metadata = call.metadata,
    additional_kwargs,
    response_metadata,
  }: Partial<ToolMessage> = own ?? {};
  return new ToolMessage({
    content,
    artifact,
    status: isSuccess(told) ? "success" : "error",
    tool_call_id: call.id as string,
    name,
    metadata,
    additional_kwargs,
    response_metadata,
  });
}
