import "../shared/base.css";
import "./layout.css";
import "./parts.css";
import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { Brand } from "../shared/brand.js";
import { mount } from "../shared/mount.js";
import { Attention } from "./attention/attention.js";
import { Inbox } from "./inbox/inbox.js";
import { Blank } from "./parts/split.js";
import { Missions } from "./proof/missions.js";
import { Runs } from "./runs/runs.js";
import { ApiError } from "./state/client.js";
import { type Standing, StandingContext, usePulse } from "./state/live.js";
import { hrefOf, type Section, useRoute } from "./state/route.js";

const SECTIONS: Readonly<Record<Section, { label: string; Page: (props: { id?: string }) => VNode }>> = {
  inbox: { label: "Inbox", Page: Inbox },
  missions: { label: "Proof", Page: Missions },
  attention: { label: "Needs attention", Page: Attention },
  runs: { label: "Runs", Page: Runs },
};

const countText = (count: number): string => (count > 99 ? "99+" : String(count));

function Navigation({ current, standing }: { current: Section; standing: Standing }): VNode {
  const counts: Partial<Record<Section, number>> = { inbox: standing.pending, attention: standing.attention };
  return (
    <>
      <nav aria-label="Sections">
        {(Object.keys(SECTIONS) as Section[]).map((section) => {
          const count = counts[section] ?? 0;
          return (
            <a key={section} href={hrefOf(section)} aria-current={section === current ? "page" : undefined}>
              {SECTIONS[section].label}
              {count > 0 && (
                <span class={`pill ${section === "inbox" ? "accent" : "doubt"}`}>{countText(count)}</span>
              )}
            </a>
          );
        })}
      </nav>
      <p class="who soft">
        <strong>{standing.owner}</strong>
        {standing.scope !== "default" && ` in ${standing.scope}`}
      </p>
    </>
  );
}

function Console(): VNode {
  const { section, id } = useRoute();
  const { data, error } = usePulse();
  const standing = error instanceof ApiError && error.code === "unauthenticated" ? undefined : data;
  const { label, Page } = SECTIONS[section];
  const pending = standing?.pending;
  useEffect(() => {
    document.title = `${pending ? `(${countText(pending)}) ` : ""}${label} · Sprag`;
  }, [pending, label]);

  return (
    <>
      <header class="top">
        <Brand />
        {standing && <Navigation current={section} standing={standing} />}
      </header>
      <main>
        {standing && error && (
          <p class="notice doubt offline" role="alert">
            The console cannot be reached, so this page may be out of date. It keeps trying.
          </p>
        )}
        {standing && (
          <StandingContext.Provider value={standing}>
            <Page id={id} />
          </StandingContext.Provider>
        )}
        {!standing && error && <Blank title="The console is not open to you yet">{error.message}</Blank>}
      </main>
    </>
  );
}

mount(Console);
