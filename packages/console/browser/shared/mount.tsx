import { type ComponentChildren, Fragment, h, options, render, type VNode } from "preact";

/** Runs of control, invisible and direction-changing characters, and of blanks that pass for a space. */
const UNSEEN = /((?:(?! )[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])+)/u;

function nameOf(character: string): string {
  if (character === "\n") return "↵";
  if (character === "\t") return "⇥";
  return `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
}

/** A mark for a run. A line break is kept after it, so that code still reads as code. */
function marked(run: string): ComponentChildren {
  return run
    .split(/(?<=\n)/)
    .map((line) => [
      h("mark", { class: "unseen" }, [...line].map(nameOf).join(" ")),
      line.endsWith("\n") && h("br", { class: "unseen-break" }),
    ]);
}

function revealed(children: ComponentChildren): ComponentChildren {
  if (Array.isArray(children)) return children.map(revealed);
  if (typeof children !== "string" || !UNSEEN.test(children)) return children;
  return children.split(UNSEEN).map((part, index) => (index % 2 === 1 ? marked(part) : part));
}

/** Draws a page. All of its text passes through `revealed`, so that no view can forget to make an agent's visible. */
export function mount(page: () => VNode): void {
  options.vnode = ({ type, props }) => {
    if (typeof type === "string" || type === Fragment) props.children = revealed(props.children);
  };
  render(h(page, null), document.body.appendChild(document.createElement("div")));
}
