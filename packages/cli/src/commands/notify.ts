import { SpragError } from "@sprag/core";
import { type Delivery, notifier, WEBHOOK_EVENTS, type WebhookEvent } from "@sprag/webhooks";
import { type Command, Option } from "commander";
import { type ScopesOptions, scopesOf, withAllScopes, withFirewall } from "../input/store.js";
import { EXIT } from "../output/exit.js";
import { examples } from "../output/layout.js";
import { printResult, warn } from "../output/terminal.js";

interface NotifyOptions extends ScopesOptions {
  readonly url: string;
  readonly events?: WebhookEvent[];
  readonly once?: boolean;
}

const SECRET_HELP = `
SPRAG_WEBHOOK_SECRET holds the secret, or the new one and the old with a space between. Make one with:
  echo "whsec_$(openssl rand -base64 32)"`;

/** Adds `notify`. */
export function addNotifyCommand(program: Command): void {
  const url = new Option("--url <url>", "the endpoint to post to").env("SPRAG_WEBHOOK_URL");
  withAllScopes(program.command("notify").addOption(url.makeOptionMandatory()))
    .description("post a signed webhook for each request that waits for an owner, or for other events")
    .option(
      "--events <types...>",
      `what to tell of: ${WEBHOOK_EVENTS.join(", ")} (default: the first)`,
      addEvents,
    )
    .option("--once", "send what is due and exit, with 1 if any failed")
    .addHelpText("after", SECRET_HELP)
    .addHelpText(
      "after",
      examples(
        "notify --store .sprag/sprag.db --url https://ops.example.com/sprag",
        "notify --all-scopes --events request.pending,request.expired",
      ),
    )
    .action(notify);
}

/** The notifier refuses a type that it does not know. */
function addEvents(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, ...text.split(/[\s,]+/).filter(Boolean)];
}

async function notify({ store, url, events, once, json }: NotifyOptions, command: Command): Promise<void> {
  const { filter, text: where } = scopesOf(command);
  // Not a flag, which every user of the machine could read in the list of processes.
  const secret = process.env.SPRAG_WEBHOOK_SECRET?.match(/\S+/g);
  if (!secret) {
    throw new SpragError(
      "invalid_key",
      "Set SPRAG_WEBHOOK_SECRET. `sprag notify --help` says how to make one.",
    );
  }
  const onDelivery = (delivery: Delivery) => printResult(json, delivery, describe(delivery));

  await withFirewall(store, async (firewall) => {
    const sender = notifier(firewall, { url, secret, events, ...filter, onDelivery });
    if (once) {
      if ((await sender.deliver()).some(({ delivered }) => !delivered)) process.exitCode = EXIT.refused;
      return;
    }
    const stop = new AbortController();
    // The first signal lets a post finish. A second ends the process at once.
    for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => stop.abort());
    warn(`sprag: Posting ${events?.join(", ") ?? "the requests"} of ${where} to ${new URL(url).origin}.`);
    await sender.run({ signal: stop.signal });
  });
}

function describe({ type, requestId, attemptId, tries, problem, retryInMs = 0 }: Delivery): string {
  const what = type === "request.pending" ? requestId : `${type} for ${attemptId ?? requestId}`;
  if (problem === undefined) return `Delivered ${what}.`;
  return `Try ${tries} of ${what} failed. ${problem} The next is due in ${Math.ceil(retryInMs / 1000)} s.`;
}
