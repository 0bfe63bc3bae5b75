import type { Run } from "@sprag/runs/ledger";
import type { VNode } from "preact";
import type { RunChange } from "../../../src/run-root.js";
import { counted } from "../../shared/format.js";
import { Pill } from "../../shared/status.js";
import { PagedList, usePages } from "../parts/paging.js";
import { Patch } from "../parts/patch.js";

const PLAIN_FILE = "file 644";

function change({ resource, path, kind, form = PLAIN_FILE, patch }: RunChange, withLines: boolean): VNode {
  return (
    <li key={`${resource}/${path}`} class="tight">
      <p class="line">
        <code>{path ? `${resource}/${path}` : resource}</code>
        <Pill>{form === PLAIN_FILE ? kind : `${kind}: ${form}`}</Pill>
      </p>
      {patch && <Patch patch={patch} />}
      {withLines && patch === undefined && (
        <p class="soft">Its content is not shown: it is binary, or too large.</p>
      )}
    </li>
  );
}

export function Diff({ run: { id, changes, kept } }: { run: Pick<Run, "id" | "changes" | "kept"> }): VNode {
  const { files, bytes, listed } = changes;
  // A sealed run never changes, and its diff can be costly.
  const pages = usePages<RunChange>(`runs/${encodeURIComponent(id)}/diff`, {}, "once");
  return (
    <section class="tight" aria-label="Diff">
      <h3>
        Diff{" "}
        <span class="soft">
          {counted(files, "change")}, {counted(bytes, "byte")}
        </span>
      </h3>
      {pages.error ? (
        <>
          <ul class="rows">{listed.map((item) => change(item, false))}</ul>
          {files > listed.length && <p class="soft">And {counted(files - listed.length, "other")}.</p>}
          <p class="soft">
            {kept
              ? `Only paths are shown. ${pages.error.isPassing ? "The lines could not be read. The page keeps trying." : pages.error.message}`
              : "Its files are no longer kept."}
          </p>
        </>
      ) : (
        <PagedList pages={pages} label="Changes" none="It changed nothing.">
          {(item) => change(item, true)}
        </PagedList>
      )}
    </section>
  );
}
