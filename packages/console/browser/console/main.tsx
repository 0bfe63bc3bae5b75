import "../shared/base.css";
import "./layout.css";
import "./parts.css";
import "./forms.css";
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { Brand } from "../shared/brand.js";
import { countText } from "../shared/format.js";
import { mount } from "../shared/mount.js";
import { Attention } from "./attention/attention.js";
import { Inbox } from "./inbox/inbox.js";
import { SignIn } from "./parts/action.js";
import { Blank } from "./parts/split.js";
import { Missions } from "./proof/missions.js";
import { Runs } from "./runs/runs.js";
import { ScopeSwitch } from "./scopes.js";
import { type ApiError, actAs } from "./state/client.js";
import { forgetDrafts } from "./state/draft.js";
import { type Live, type Standing, StandingContext, usePulse } from "./state/live.js";
import { announce, useNews } from "./state/news.js";
import { hrefOf, type Section, startAfresh, useRoute } from "./state/route.js";

const SECTIONS: Readonly<Record<Section, { label: string; Page: (props: { id?: string }) => VNode }>> = {
  inbox: { label: "Inbox", Page: Inbox },
  missions: { label: "Proof", Page: Missions },
  attention: { label: "Needs attention", Page: Attention },
  runs: { label: "Runs", Page: Runs },
};

function Navigation({ current, standing }: { current: Section; standing: Standing }): VNode {
  const { mine, attention, owner, scope, scopes } = standing;
  const counts: Partial<Record<Section, number>> = { inbox: mine, attention };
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
      <div class="who soft row">
        <strong>{owner}</strong>
        {scopes.length > 1 ? (
          <ScopeSwitch key={`${owner} ${scope}`} standing={standing} />
        ) : (
          scope !== "default" && ` in ${scope}`
        )}
      </div>
    </>
  );
}

/** What the owner must see wherever the page is scrolled to. */
function Banners({ pulse: { data, error, slow } }: { pulse: Live<Standing> }): VNode {
  const news = useNews();
  useEffect(() => {
    if (!error && news?.isOfSignIn) announce();
  }, [error]);
  return (
    <div class="banners tight">
      {data && (error || slow) && (
        <div class="notice doubt" role="alert">
          {error?.code === "unauthenticated" ? (
            <p>
              {error.signInUrl ? "You are signed out." : error.message} This page keeps what you typed.{" "}
              <SignIn error={error} />
            </p>
          ) : (
            <p>The console is not answering, so this page may be out of date. It keeps trying.</p>
          )}
        </div>
      )}
      <div role="status">
        {news && (
          <div class={`notice news ${news.tone}`}>
            <p>{news.text}</p>
            <button type="button" class="link" onClick={() => announce()}>
              Dismiss
            </button>
          </div>
        )}
      </div>
    </div>
  );
}

function Closed({ error }: { error: ApiError | undefined }): VNode {
  if (!error || error.code === "unreachable")
    return <Blank title="The console is not answering">It keeps trying.</Blank>;
  return (
    <Blank
      title={
        error.code === "foreign_scope"
          ? "This scope is not open to you"
          : "The console is not open to you yet"
      }
    >
      {error.message} <SignIn error={error} label="Sign in" />
      {error.code === "foreign_scope" && <a href="#/inbox">Go to your inbox</a>}
    </Blank>
  );
}

/** Clears what a tab holds of one sign-in when another takes its place. */
function useOneSession(standing: Standing | undefined): void {
  const session = standing && JSON.stringify([standing.owner, standing.scopes[0]]);
  const last = useRef(session);
  useEffect(() => {
    if (!standing) return;
    if (last.current && last.current !== session) {
      forgetDrafts();
      startAfresh();
    }
    last.current = session;
  }, [session]);
}

function Console(): VNode {
  const { section, params } = useRoute();
  const pulse = usePulse(params.get("scope"));
  const standing = pulse.data && { ...pulse.data, trouble: pulse.error };
  actAs(standing);
  const { label, Page } = SECTIONS[section];
  const mine = standing?.mine;
  useEffect(() => {
    document.title = `${mine ? `(${countText(mine)}) ` : ""}${label} · Sprag`;
  }, [mine, label]);
  // News is about the page that it came on.
  useEffect(() => announce(), [section, standing?.owner, standing?.scope]);
  useOneSession(standing);

  return (
    <>
      <header class="top">
        <Brand />
        {standing && <Navigation current={section} standing={standing} />}
      </header>
      <main>
        <Banners pulse={pulse} />
        {standing && (
          <StandingContext.Provider value={standing}>
            <Page key={JSON.stringify([standing.owner, standing.scope])} id={params.get("id") || undefined} />
          </StandingContext.Provider>
        )}
        {!standing && <h1 class="visually-hidden">Sprag console</h1>}
        {!standing && (pulse.error || pulse.slow) && <Closed error={pulse.error} />}
      </main>
    </>
  );
}

mount(Console);
