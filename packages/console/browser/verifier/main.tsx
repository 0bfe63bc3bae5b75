import "../shared/base.css";
import "./verifier.css";
import type { Findings } from "@sprag/receipts";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Brand } from "../shared/brand.js";
import { counted } from "../shared/format.js";
import { mount } from "../shared/mount.js";
import { StatusCounts } from "../shared/status.js";
import { check, type Inputs, type Verdict } from "./check.js";

interface SlotProps {
  readonly title: string;
  readonly hint: string;
  readonly given: Blob | undefined;
  onGiven(content: Blob | undefined): void;
}

/** Takes one input: dropped, chosen or pasted. */
function Slot({ title, hint, given, onGiven }: SlotProps): VNode {
  const [pasted, setPasted] = useState("");
  function take(file: File | undefined): void {
    if (!file) return;
    setPasted("");
    onGiven(file);
  }
  return (
    <section
      class="card tight"
      aria-label={title}
      onDrop={({ dataTransfer }) => take(dataTransfer?.files[0])}
    >
      <h2>{title}</h2>
      <p class="soft">{hint}</p>
      <label class={given instanceof File ? "drop filled" : "drop"}>
        {given instanceof File ? given.name : "Drop a file here, or choose one"}
        <input
          type="file"
          class="visually-hidden"
          aria-label={`${title}, as a file`}
          onChange={({ currentTarget }) => {
            take(currentTarget.files?.[0]);
            // The same file, changed on disk, must count as a new choice.
            currentTarget.value = "";
          }}
        />
      </label>
      <textarea
        rows={2}
        aria-label={`${title}, as text`}
        placeholder="Or paste it"
        spellcheck={false}
        value={pasted}
        onInput={({ currentTarget: { value } }) => {
          setPasted(value);
          onGiven(value.trim() ? new Blob([value]) : undefined);
        }}
      />
      {given && (
        <button
          type="button"
          class="link remove"
          onClick={() => {
            setPasted("");
            onGiven(undefined);
          }}
        >
          Remove
        </button>
      )}
    </section>
  );
}

function Sentences({ title, sentences }: { title: string; sentences: readonly string[] }): VNode {
  return (
    <section class="tight">
      <h3>{title}</h3>
      <ul class="sentences">
        {sentences.map((sentence) => (
          <li key={sentence}>{sentence}</li>
        ))}
      </ul>
    </section>
  );
}

function Genuine({
  findings: { summary, attempts, proved, notProved, receipt, erased = 0 },
}: {
  findings: Findings;
}): VNode {
  // A genuine receipt may well record a failure.
  const { verified, ...others } = attempts;
  const allVerified = verified > 0 && erased === 0 && Object.values(others).every((count) => count === 0);
  return (
    <div class="card stack">
      <div class={allVerified ? "notice proved" : "notice accent"}>
        <h2 class="verdict">
          {allVerified
            ? "Genuine and verified"
            : `Genuine, but ${erased > 0 ? "some of it was erased" : "not all of it is verified"}`}
        </h2>
        <p>{summary}</p>
      </div>
      <StatusCounts counts={attempts} />
      {receipt && (
        <details>
          <summary>All that the receipt says</summary>
          {JSON.stringify(receipt, null, 2)
            .split("\n")
            .map((line, index) => (
              <pre key={index}>{line}</pre>
            ))}
        </details>
      )}
      <Sentences title="What this proves" sentences={proved} />
      <Sentences title="What it does not prove" sentences={notProved} />
    </div>
  );
}

function Verifier(): VNode {
  const [inputs, setInputs] = useState<Inputs>({});
  // A verdict is shown only beside the inputs that it is about.
  const [last, setLast] = useState<{ inputs: Inputs; verdict: Verdict }>();
  const verdict = last?.inputs === inputs ? last.verdict : undefined;
  useEffect(() => {
    const controller = new AbortController();
    void check(inputs, controller.signal, (reached) => setLast({ inputs, verdict: reached }));
    return () => controller.abort();
  }, [inputs]);
  const slot = (name: keyof Inputs) => ({
    given: inputs[name],
    onGiven: (content: Blob | undefined) => setInputs((others) => ({ ...others, [name]: content })),
  });

  return (
    <main class="stack">
      <header class="tight">
        <Brand />
        <h1>Check a receipt</h1>
        <p class="soft">
          This page checks signatures, chains and the lineage of runs by itself. It cannot use the network.
        </p>
      </header>
      <div class="slots">
        <Slot
          title="Receipt or bundle"
          hint="One receipt, a list of them, or a bundle."
          {...slot("evidence")}
        />
        <Slot title="Public keys" hint="Get these from a source that you trust." {...slot("keys")} />
      </div>
      <details>
        <summary class="soft">Check owners' signatures too</summary>
        <Slot title="Owners' keys" hint="For a ledger whose owners sign their answers." {...slot("owners")} />
      </details>
      <div role="status">
        {verdict?.state === "checking" && (
          <p class="notice">Checking: {counted(verdict.receipts, "receipt")} so far.</p>
        )}
        {verdict?.state === "genuine" && <Genuine findings={verdict.findings} />}
        {verdict?.state === "refused" && (
          <div class="notice bad">
            <h2 class="verdict">This does not check out</h2>
            <p>{verdict.message}</p>
            {verdict.code && <code>{verdict.code}</code>}
          </div>
        )}
      </div>
    </main>
  );
}

// A file that misses its slot would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
mount(Verifier);
