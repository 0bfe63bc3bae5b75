// One file, so that all of these share one browser.
import { afterAll } from "vitest";
import { closeBrowser } from "./browser/chromium.js";
import "./browser/demo.js";
import "./browser/erased.js";
import "./browser/forms.js";
import "./browser/inbox.js";
import "./browser/lists.js";
import "./browser/looks.js";
import "./browser/origins.js";
import "./browser/pages.js";
import "./browser/replies.js";
import "./browser/runs.js";
import "./browser/verifier.js";

afterAll(closeBrowser);
