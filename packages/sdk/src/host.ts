/**
 * Add a host: anything that stands between an agent and its tools.
 *
 * @module sprag/host
 */
export {
  abandon,
  type Begun,
  begin,
  type CallRef,
  type ClaimNames,
  type FinishOptions,
  finish,
  type Handoff,
  type HostOptions,
  isPassed,
  openClaims,
  run,
} from "@sprag/firewall";
