import { engineOf, type Firewall } from "../firewall.js";
import { setWatcher, type Watcher } from "./watch.js";

/**
 * Runs every step of a firewall's calls under `watcher`, until the returned function is called.
 *
 * @throws SpragError `invalid_argument` if the firewall has a watcher already.
 */
export function watchCalls(firewall: Firewall, watcher: Watcher): () => void {
  return setWatcher(engineOf(firewall), watcher);
}
