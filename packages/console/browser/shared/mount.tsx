import { type ComponentChildren, Fragment, h, options, render, type VNode } from "preact";
import { marked } from "./marks.js";

function revealed(children: ComponentChildren): ComponentChildren {
  if (Array.isArray(children)) return children.map(revealed);
  return typeof children === "string" ? marked(children) : children;
}

/** Draws a page. All of its text passes through `revealed`, so that no view can forget to make an agent's visible. */
export function mount(page: () => VNode): void {
  options.vnode = ({ type, props }) => {
    // A line end is already marked, and marking it again would never end.
    if (Object(props).class === "line-end") return;
    if (typeof type === "string" || type === Fragment) props.children = revealed(props.children);
  };
  render(h(page, null), document.body.appendChild(document.createElement("div")));
}
