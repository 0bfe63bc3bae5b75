// A worker process that is authorized for an obligation, and commits it when told to.
import { once } from "node:events";
import { authorize, commit, evaluate, obligation, openFirewall } from "sprag";

const { ledger, proposal } = JSON.parse(process.argv[2]);
const firewall = await openFirewall({ ...ledger, policy: { default: "allow" } });
const authorization = await authorize(firewall, await evaluate(firewall, obligation(proposal)));
process.send("ready");
await once(process, "message");
const outcome = await commit(firewall, authorization);
await firewall.close();
process.send([{ ...outcome, authorization: authorization.status }], () => process.disconnect());
