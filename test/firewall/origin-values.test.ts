// Which values a source vouches for.
import fc from "fast-check";
import { field } from "sprag";
import { expect, test } from "vitest";
import { openPayees } from "../support/payees.js";

const [email, url] = [field.email(), field.url()];

// What the source says, the values that it vouches for, and those that it does not.
const CASES = [
  [
    "Pay Ana@Example.COM.",
    ["ana@example.com", "ANA@example.com"],
    ["na@example.com", "ana@example.co", "example.com"],
  ],
  ["dana@example.com x.ana@example.com o'ana@example.com ana@example.com.evil.net", [], ["ana@example.com"]],
  ["ana@example.com-x.net, ana+x@example.com; ana at example.com", [], ["ana@example.com"]],
  [
    "Ana <a@x.com>, (b@x.com), mailto:c@x.com to=d@x.com 'e@x.com' **f@x.com**",
    ["a@x.com", "b@x.com", "c@x.com", "d@x.com", "e@x.com", "f@x.com"],
    ["a@x.com, b@x.com"],
  ],
  ["jörg: jo@Bücher.de", [email.parse("jo@bücher.de"), "JÖRG", "jo\u0308rg"], ["jo@bucher.de"]],
  [
    "card credit_card_7334567, order #A-17",
    ["credit_card_7334567", "A-17", 17],
    ["credit_card_7334", 7334567, "card_7334567", "A-1"],
  ],
  [
    "See https://Shop.example:443/a/b?x=1#top.",
    [url.parse("https://shop.example/a/b?x=1"), "https://shop.example/a/b?x=1#top"],
    [
      "https://shop.example/a",
      "https://shop.example/a/b?x=1&y=2",
      "https://shop.example/a/b?x=1#other",
      "shop.example",
    ],
  ],
  [
    "[shop](https://shop.example) or https://x.example/a,b",
    [url.parse("https://shop.example"), "https://x.example/a,b"],
    ["https://x.example/a"],
  ],
  [
    "IBAN GB29 NWBK 6016 1331 9268 19 100 times",
    ["GB29NWBK60161331926819", "gb29 nwbk 6016 1331 9268 19"],
    ["GB29 NWBK 6016 1331", "GB29NWBK601613319268"],
  ],
  [
    "to DE89370400440532013000 now",
    ["DE89 3704 0044 0532 0130 00", "DE89 37040044 0532013000"],
    ["DE89 3704 0044 0532 0130"],
  ],
  [
    "BE68\u00a05390\u00a00754\u00a07034 then 4111 1111 1111 1234",
    ["BE68539007547034", "4111111111111234", 4111111111111234],
    ["4111 1111 1111", "1111 1111 1234"],
  ],
  [
    "account 12345678, $1,250.00 or 12.50, room 007, -40",
    [12345678, "1234 5678", 1250, "1250", 12.5, "12.50", "007", -40],
    [1234567, 250, 12, 50, 7, -1250],
  ],
  [
    "ES91 2100 0418 4502 0005 1332 100 euros, GB29 NWBK 60161331926819 or account 123 4567",
    ["ES9121000418450200051332", "ES91 2100 0418 4502 0005 1332", "GB29NWBK60161331926819", 1234567],
    ["ES912100041845020005", 123456],
  ],
  ["NL91 ABNA 0417 1643 00", ["NL91ABNA0417164300"], ["NL91ABNA04171643"]],
  [
    "“https://a.example/x” https://b.example/y。谢谢 https://c.example/z—thanks https://d.example/w[1]",
    ["https://a.example/x", "https://b.example/y", "https://c.example/z", "https://d.example/w"],
    [],
  ],
  [
    "https://evil.example/r?u[0]=https://shop.example/a",
    ["https://evil.example/r?u[0]=https://shop.example/a"],
    ["https://shop.example/a", "https://evil.example/r?u"],
  ],
  [{ id: 4242, deep: [{ gift_card_1: true }] }, ["4242", 4242, "gift_card_1"], [424]],
  [
    { text: '{"to":"x\\nbo\\u0040x.com","id":9007199254740993}' },
    ["bo@x.com", "9007199254740993"],
    ["nbo@x.com", "9007199254740992"],
  ],
  [
    "Mia Li's address is 12  Main\nRoad, not 40 Main Street",
    ["mia li", "12 Main Road", "Main Road, not"],
    ["12 Main Street", "Li Mia", "Main Road not"],
  ],
  [["Ana", "Lopez"], ["ana"], ["Ana Lopez"]],
  [
    "delete build/ and src/a.ts from Acme Inc.",
    ["build/", "build", "src/a.ts", "Acme Inc."],
    ["build/*", "build/..", "/src/a.ts", "a.ts", "*", "../build"],
  ],
  [Buffer.from("bo@x.com"), ["bo@x.com"], [98]],
];

test("a source vouches for a whole value, in any spelling of it, and for no part of a longer one", async () => {
  const { firewall, accepts } = await openPayees();
  for (const [index, [said, known, unknown]] of CASES.entries()) {
    const context = { mission: `m${index}` };
    await firewall.saw("user", said, context);
    const accepted = [];
    for (const value of [...known, ...unknown]) if (await accepts(value, context)) accepted.push(value);
    expect(accepted, JSON.stringify(said)).toEqual(known);
  }
});

test("by host, any URL on a host that has appeared passes", async () => {
  const { firewall, accepts } = await openPayees({ origin: { compare: "host" } });
  await firewall.saw("user", "Read https://Docs.example/intro and wiki.example, and mail bo@mail.example");
  const known = [
    "https://docs.example/other?q=1",
    "http://DOCS.example./",
    "https://wiki.example/a",
    "docs.example",
  ];
  const unknown = [
    "https://docs.example.evil.net/",
    "https://x.docs.example/",
    "https://docs.example@evil.net/",
    "https://docs.example\\@evil.net/",
    "https://docs.example:8443/",
    "https://evil.net/https://docs.example/intro",
    "https://mail.example/",
  ];
  const accepted = [];
  for (const value of [...known, ...unknown]) if (await accepts(value)) accepted.push(value);
  expect(accepted).toEqual(known);
});

test("a value of several words passes exactly when one source has them in a row", async () => {
  const { firewall, accepts } = await openPayees();
  const words = (maxLength) => fc.array(fc.constantFrom("ab", "cd", "ef"), { minLength: 1, maxLength });
  let count = 0;
  await fc.assert(
    fc.asyncProperty(fc.array(words(6), { maxLength: 3 }), words(4), async (texts, value) => {
      const context = { mission: `m${count++}` };
      for (const text of texts) await firewall.saw("user", text.join(" "), context);
      const isThere = texts.some((text) => ` ${text.join(" ")} `.includes(` ${value.join(" ")} `));
      expect(await accepts(value.join(" "), context)).toBe(isThere);
    }),
    { seed: 21, numRuns: 60 },
  );
});

test("any text vouches for itself", async () => {
  const { firewall, accepts } = await openPayees();
  let count = 0;
  const unit = fc.constantFrom(..."aZ09_ .,@/:-+'#é\n(*", "http://");
  await fc.assert(
    fc.asyncProperty(fc.string({ unit, maxLength: 20 }), async (text) => {
      const context = { mission: `m${count++}` };
      await firewall.saw("user", text, context);
      expect(await accepts(text, context)).toBe(true);
    }),
    { seed: 21, numRuns: 100 },
  );
});

test("every value under the named params is checked, and an absent one passes", async () => {
  const { firewall, send } = await openPayees({ origin: { params: ["to", "methods.*.id", "copies.email"] } });
  await firewall.saw("user", "ana and bo");
  const lacking = async (args) =>
    (await send(args)).reasons?.[0].origins.filter(({ accepted }) => !accepted).map(({ param }) => param);
  expect(await lacking({ note: "eve", to: null, methods: [] })).toBeUndefined();
  expect(await lacking({ to: ["ana", { also: "eve" }] })).toEqual(["to.1.also"]);
  expect(await lacking({ methods: [{ id: "ana", kind: "x" }, { id: "eve" }] })).toEqual(["methods.1.id"]);
  expect(await lacking({ copies: [{ email: "eve" }, { email: "bo" }] })).toEqual(["copies.0.email"]);
  expect((await send({ to: "ana ".repeat(2001) })).reasons[0].message).toContain("over 2000 words");
});
