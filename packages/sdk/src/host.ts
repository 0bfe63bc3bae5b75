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
  finishRead,
  type Handoff,
  type HostOptions,
  isPassed,
  openClaims,
  type Read,
  recordsSources,
  run,
} from "@sprag/firewall";
