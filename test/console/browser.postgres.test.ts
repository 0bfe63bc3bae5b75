// The browser's tests again, on PostgreSQL. Here `openConsole` mounts the console behind a host's cookie sign-in.
import { afterAll } from "vitest";
import { closeBrowser } from "./browser/chromium.js";
import "./browser/forms.js";
import "./browser/inbox.js";
import "./browser/lists.js";
import "./browser/origins.js";
import "./browser/pages.js";
import "./browser/replies.js";
import "./browser/runs.js";

afterAll(closeBrowser);
