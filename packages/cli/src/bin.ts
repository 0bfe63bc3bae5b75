#!/usr/bin/env node
import { createRequire } from "node:module";
import { hookScript } from "./input/launcher.js";

// An agent waits for its hook at every call, so nothing else is loaded for one.
const hook = process.argv[2] === "hook" && hookScript();
if (hook) createRequire(import.meta.url)(hook);
else await (await import("./main.js")).main();
