/**
 * Admission as a pure function: no I/O, clock or randomness.
 *
 * @module sprag/kernel
 */
export {
  type Admission,
  type AdmissionReason,
  type AdmitInput,
  admit,
  type Change,
  type Obligation,
  type ObligationOption,
  type Plan,
  type Resource,
  type Resources,
} from "@sprag/kernel";
