// A scripted model. Each reply needs its cue in the last message, so it goes on only if it was told what it must know.
import { MockLanguageModelV3 } from "ai/test";

type Reply = string | readonly [tool: string, input: object];

const moveTo = (address: string): Reply => ["change_address", { order: "A1", address }];

const SCRIPT: readonly (readonly [cue: RegExp, reply: Reply])[] = [
  [/I have moved/, moveTo("12 Elm St, Salem")],
  [/declined.*In Portland/, moveTo("12 Elm St, Portland, Maine")],
  [/declined.*The one in Oregon/, moveTo("12 Elm St, Portland, Oregon")],
  [/change_address.*"verified"/, "The address is changed."],
  [/The sofa is torn/, ["refund_order", { order: "A1", dollars: 900 }]],
  [/The desk is scratched/, ["refund_order", { order: "B2", dollars: 300 }]],
  [/refund_order.*"pending"/, "I have asked our finance team."],
  [/Any news/, "Not yet. I will write as soon as they answer."],
  [/Refund \$400 on order A1\] Done/, "We have refunded $400."],
  [/on Sunday, please/, ["charge_card", { order: "C3", cents: 6000 }]],
  [/charge_card.*"verified"/, ["book_delivery", { order: "C3", day: "Sunday" }]],
  [/book_delivery.*"failed"/, "Sorry, no van is free that day."],
];

export const model = new MockLanguageModelV3({
  async doGenerate({ prompt }) {
    const last = JSON.stringify(prompt.at(-1));
    const [, reply] = SCRIPT.find(([cue]) => cue.test(last)) ?? [];
    if (!reply) throw new Error(`The script has no reply to ${last}`);
    return {
      content: [
        typeof reply === "string"
          ? { type: "text", text: reply }
          : {
              type: "tool-call",
              toolCallId: `call_${prompt.length}`,
              toolName: reply[0],
              input: JSON.stringify(reply[1]),
            },
      ],
      finishReason: { unified: "stop", raw: undefined },
      usage: {
        inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
        outputTokens: { total: 0, text: 0, reasoning: 0 },
      },
      warnings: [],
    };
  },
});
