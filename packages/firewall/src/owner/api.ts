export { type RotateOptions, type Rotation, revokeKey, rotateKey } from "../setup/rotation.js";
export type { OwnerOptions } from "./owner.js";
export { checkOwners, type OwnerKeys } from "./roster.js";
export type { OwnersVote } from "./succession.js";
