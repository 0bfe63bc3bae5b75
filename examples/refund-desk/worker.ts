// A second agent process on the same ledger. main.ts kills it in the middle of its call.
import { openDesk } from "./desk.js";

const { store, shopUrl, args, context } = JSON.parse(process.argv[2] ?? "");
const { firewall, refundOrder } = await openDesk(store, shopUrl);
await refundOrder(args, context);
await firewall.close();
