export { type Blueprint, blueprintOf, defineEffect, makeEffect, type Origin, originOf } from "./define.js";
export type {
  Amounts,
  Behaviour,
  EffectDefinition,
  EffectFamily,
  EffectOptions,
  ReadOptions,
  ReadState,
} from "./definition.js";
export { field } from "./field.js";
export type { Money, MoneyInput } from "./fields/money.js";
export { pathAnywhere, realPath } from "./fields/path.js";
export { noteRespelled } from "./fields/trace.js";
export { asImplied, type Implied, implied } from "./implied.js";
export { invalidEffect, isInvalidEffect, problemFrom } from "./normalize.js";
export { idlePaths } from "./param-paths.js";
export { readingsOf } from "./readings.js";
export { Registry } from "./registry.js";
export { NO_SECRETS, type Scrubber, sealReading, sealSecrets, secretKeyId } from "./secrets.js";
export { movesOrDeletes } from "./verbs.js";
export { markOf, restate, withParams } from "./versions.js";
