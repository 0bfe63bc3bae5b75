import { type ComponentChildren, h } from "preact";

/** Control, invisible and direction-changing characters, and blanks that pass for a space. */
const UNSEEN = String.raw`[[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]--[ \t\n]]`;
const JOINING = String.raw`[\p{sc=Arabic}\p{sc=Devanagari}\p{sc=Bengali}\p{sc=Malayalam}\p{sc=Sinhala}\p{sc=Kannada}\p{sc=Telugu}]`;

/** What ordinary text has, although some of it is in `UNSEEN`. */
const ORDINARY = [
  String.raw`\p{RGI_Emoji}|\p{Extended_Pictographic}[\uFE0E\uFE0F]`,
  String.raw`(?<=${JOINING})[\u200C\u200D](?=${JOINING})`,
  String.raw`[\u00A0\u2007\u2009\u202F\u3000]|\r(?=\n|$)`,
].join("|");

const ANYTHING_ODD = new RegExp(String.raw`${UNSEEN}|\n`, "v");
const IN_TEXT = new RegExp(
  String.raw`(?<quiet>\x1B\[[\d;]{0,40}m|\n)|(?:${ORDINARY})|(?<unseen>(?:(?!\x1B\[|${ORDINARY})${UNSEEN})+|\x1B)`,
  "gv",
);
/** A shell splits words at a space and not at a no-break space, so in a command every odd blank can deceive. */
const IN_COMMAND = new RegExp(String.raw`\p{RGI_Emoji}|(?<unseen>${UNSEEN}+)`, "gv");

const nameOf = (character: string): string =>
  `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;

/** A line end or a colour code is shown where its place allows, and without a warning. The style sheet decides how. */
function quiet(text: string): ComponentChildren {
  return text === "\n"
    ? h("span", { class: "line-end" }, text)
    : h("span", { class: "colour" }, `\\e${text.slice(1)}`);
}

/** A text with a mark in place of each run of characters that could deceive its reader. */
export function marked(text: string, kind: "text" | "command" = "text"): ComponentChildren {
  if (!ANYTHING_ODD.test(text)) return text;
  const parts: ComponentChildren[] = [];
  let from = 0;
  for (const { 0: match, index, groups } of text.matchAll(kind === "text" ? IN_TEXT : IN_COMMAND)) {
    if (!groups?.quiet && !groups?.unseen) continue;
    const mark = groups.quiet
      ? quiet(match)
      : h("mark", { class: "unseen" }, [...match].map(nameOf).join(" "));
    parts.push(text.slice(from, index), mark);
    from = index + match.length;
  }
  return [...parts, text.slice(from)];
}
