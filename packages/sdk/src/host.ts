/**
 * Add a host: anything that stands between an agent and its tools.
 *
 * @module sprag/host
 */
export {
  type Begun,
  begin,
  type CallRef,
  type FinishOptions,
  finish,
  type Handoff,
  type HostOptions,
  isPassed,
  run,
} from "@sprag/firewall";
