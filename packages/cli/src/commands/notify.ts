import { SpragError } from "@sprag/core";
import { type Delivery, notifier } from "@sprag/webhooks";
import { type Command, Option } from "commander";
import { type StoreOptions, withFirewall, withStoreOptions } from "../input/store.js";
import { EXIT } from "../output/exit.js";
import { examples } from "../output/layout.js";
import { printResult, warn } from "../output/terminal.js";

interface NotifyOptions extends StoreOptions {
  readonly url: string;
  readonly once?: boolean;
}

const SECRET_HELP = `
SPRAG_WEBHOOK_SECRET holds the secret, or the new one and the old with a space between. Make one with:
  echo "whsec_$(openssl rand -base64 32)"`;

/** Adds `notify`. */
export function addNotifyCommand(program: Command): void {
  const url = new Option("--url <url>", "the endpoint to post to").env("SPRAG_WEBHOOK_URL");
  withStoreOptions(program.command("notify").addOption(url.makeOptionMandatory()))
    .description("post a signed webhook for each request that waits for an owner")
    .option("--once", "send what is due and exit, with 1 if any failed")
    .addHelpText("after", SECRET_HELP)
    .addHelpText("after", examples("notify --store .sprag/sprag.db --url https://ops.example.com/sprag"))
    .action(notify);
}

async function notify({ store, scope, url, once, json }: NotifyOptions): Promise<void> {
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
    const sender = notifier(firewall, { url, secret, scope, onDelivery });
    if (once) {
      if ((await sender.deliver()).some(({ delivered }) => !delivered)) process.exitCode = EXIT.refused;
      return;
    }
    const stop = new AbortController();
    // The first signal lets a post finish. A second ends the process at once.
    for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => stop.abort());
    warn(`sprag: Posting the requests of the scope "${scope}" to ${new URL(url).origin}.`);
    await sender.run({ signal: stop.signal });
  });
}

function describe({ requestId, tries, problem, retryInMs = 0 }: Delivery): string {
  if (problem === undefined) return `Delivered ${requestId}.`;
  return `Try ${tries} of ${requestId} failed. ${problem} The next is due in ${Math.ceil(retryInMs / 1000)} s.`;
}
