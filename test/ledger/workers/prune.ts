// Prunes a ledger, and says how far it has got, until it is done or killed.
import { openFirewall, owner } from "sprag";

const { before, ...ledger } = JSON.parse(process.argv[2]);
const firewall = await openFirewall(ledger);
await owner(firewall, "ana").prune({ before, onProgress: (progress) => process.send(progress) });
await firewall.close();
process.disconnect();
