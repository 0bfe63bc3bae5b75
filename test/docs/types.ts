// What the compiler must infer and refuse. This file is type-checked with the samples, and never run.
import { generateText, type LanguageModel, tool } from "ai";
import { defineEffect, type Firewall, field, governed, openFirewall } from "sprag";
import { governTool } from "sprag/ai";
import { z } from "zod";

const refund = defineEffect({
  type: "payment.refund",
  params: z.object({ order: z.string(), price: field.money() }),
  read: async () => ({ paid: true, paidAt: new Date() }),
  expect: (params, before) => ({ paid: before.paid, minor: params.price.minor }),
});
const mail = defineEffect({ type: "mail.send", params: z.object({ to: z.string() }) });

// @ts-expect-error A definition takes the schema's input.
refund({ order: 1, price: "5 USD" });

const firewall = await openFirewall({
  store: ":memory:",
  effects: [refund, mail],
  policy: {
    rules: [
      {
        name: "a",
        effect: refund,
        action: "allow",
        when: ({ params, before }) => params.price.minor < 5 && before.paid,
      },
      { name: "b", effect: mail, action: "ask" },
      {
        name: "c",
        effect: [refund, mail],
        action: "deny",
        when: ({ params }) => "to" in params && params.to === "",
      },
      { name: "d", effect: "*", action: "deny", when: ({ params }) => params.anything === 1 },
      // @ts-expect-error Each rule has the params of its own effect.
      { name: "e", effect: mail, action: "deny", when: ({ params }) => params.order === "" },
      // @ts-expect-error A state is JSON, so its dates are strings.
      { name: "f", effect: refund, action: "deny", when: ({ before }) => before.paidAt.getTime() > 0 },
      // @ts-expect-error A rule is synchronous.
      { name: "g", effect: mail, action: "deny", when: async () => true },
    ],
    limits: [
      {
        name: "l",
        effect: refund,
        max: 1,
        amount: ({ params }) => params.price.minor,
        per: ({ params }) => params.order,
      },
    ],
  },
});

const send = governed(
  firewall,
  { tool: "send", effect: (args: { address: string }) => mail({ to: args.address }) },
  async (args, attempt) => ({
    length: args.address.length + attempt.params.to.length,
  }),
);
const outcome = await send({ address: "ana" });
if (outcome.status === "verified") outcome.result?.length.toFixed();
// @ts-expect-error Only a settled outcome has a receipt.
outcome.receipt;
// @ts-expect-error The tool keeps the type of its arguments.
await send({ to: "ana" });

class Mailer {
  declare firewall: Firewall;

  @governed((self: Mailer) => self.firewall, {
    effect: (args: { to: string }, context) => mail({ to: args.to + context.mission }),
    context: (_self, args) => ({ mission: args.to }),
  })
  async one(args: { to: string }) {
    return args.to.length;
  }

  @governed(firewall, { effect: (to: string, copies: number) => mail({ to: to.repeat(copies) }) })
  async several(to: string, copies: number) {
    return to.repeat(copies);
  }
}
(await new Mailer().one({ to: "ana" })).toFixed();
(await new Mailer().several("ana", 2)).toUpperCase();

declare const budgeted: boolean;
await openFirewall({
  store: ":memory:",
  effects: [refund],
  policy: {
    limits: budgeted
      ? [{ name: "l", effect: refund, max: 1, amount: ({ params }) => params.price.minor }]
      : [],
  },
});

const plain = z.object({ on: z.boolean() });
await openFirewall({
  store: ":memory:",
  effects: [mail],
  // An effect with no read has null for its state.
  policy: {
    rules: [
      { name: "a", effect: mail, action: "ask", when: ({ before }) => (before satisfies null) === null },
    ],
  },
});
// @ts-expect-error `read` must come first, to give `before` its type.
defineEffect({ type: "a", params: plain, expect: (_, before) => before, read: ({ on }) => ({ on }) });

// AI SDK 6. The package check has the same claims for the latest version of each framework.
declare const model: LanguageModel;
const book = tool({
  inputSchema: z.object({ at: z.string().transform((text) => new Date(text)) }),
  execute: async ({ at }) => ({ year: at.getFullYear() }),
});
const tools = {
  book: governTool(firewall, book, {
    effect: ({ at }) => mail({ to: at.toISOString() }),
    context: ({ experimental_context }) => ({ scope: String(experimental_context) }),
    ref: ({ year }) => year,
  }),
};
const [booked] = (await generateText({ model, tools, prompt: "Go." })).staticToolResults;
booked?.output.result?.year.toFixed();
booked?.input.at.getTime();
// @ts-expect-error The tool's own result is one field of the output.
booked?.output.year;
// @ts-expect-error The effect is given the tool's input.
governTool(firewall, book, { effect: mail });
