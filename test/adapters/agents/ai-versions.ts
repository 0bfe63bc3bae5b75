// Both major versions of the AI SDK. `ai-7` is an npm alias.
import * as six from "ai";
import { MockLanguageModelV3 } from "ai/test";
import * as seven from "ai-7";
import { MockLanguageModelV3 as MockOf7 } from "ai-7/test";

export const ai6 = { ...six, MockLanguageModelV3 };
export const ai7 = { ...seven, MockLanguageModelV3: MockOf7 };

/** The messages of every step. In version 7, `response` has only those of the last. */
export const saidIn = (result) => result.responseMessages ?? result.response.messages;
