import type { Model } from "../base/run.js";
import * as cloud from "./cloud.js";
import * as copying from "./copying.js";
import * as editing from "./editing.js";
import { find } from "./find.js";
import * as git from "./git.js";
import { download } from "./network.js";
import { packageScript, packageScripts, yarnWorkspace } from "./packages.js";
import { applyPatch, diff } from "./patches.js";
import * as printing from "./printing.js";
import { bundled, fd, interpreter, make, shell, xargs } from "./running.js";
import { grep } from "./search.js";

/** By the name that a program's `model` gives. */
export const MODELS: Readonly<Record<string, Model>> = {
  ...cloud,
  ...copying,
  ...editing,
  ...git,
  ...printing,
  ...{ applyPatch, bundled, diff, download, fd, find, grep, interpreter, make, shell, xargs },
  ...{ packageScript, packageScripts, yarnWorkspace },
};
