// The tools, resources and prompts that the official conformance suite asks of a server, on the official SDK.
import { setTimeout as sleep } from "node:timers/promises";
import {
  acceptedContent,
  completable,
  fromJsonSchema,
  inputRequired,
  McpServer,
  MissingRequiredClientCapabilityError,
  ResourceTemplate,
} from "@modelcontextprotocol/server";
import {
  declaresTasksExtension,
  InMemoryTaskStore,
  TasksExtension,
} from "@modelcontextprotocol/server/ext/tasks";
import { z } from "zod";

const store = new InMemoryTaskStore();
const BYTES = Buffer.from("These stand in for an image or a sound.").toString("base64");
const IMAGE = { type: "image", data: BYTES, mimeType: "image/png" };
const block = (text) => ({ type: "text", text });
const text = (value) => ({ content: [block(typeof value === "string" ? value : JSON.stringify(value))] });
const embedded = (uri) => ({
  type: "resource",
  resource: { uri, mimeType: "text/plain", text: "Embedded." },
});
const form = (properties) => ({
  message: "Please fill this in.",
  requestedSchema: { type: "object", properties },
});
const field = (name, type = "string") => inputRequired.elicit(form({ [name]: { type } }));
const sampling = (words) => ({ messages: [{ role: "user", content: block(words) }], maxTokens: 50 });
const SAMPLE = { method: "sampling/createMessage", params: sampling("Say hello.") };
const ROOTS = { method: "roots/list", params: {} };
const STATES = ["first", "second"];

/** `notify` reaches the clients that have no session. */
export function fixture(notify) {
  const tasks = new TasksExtension(store, { defaultPollIntervalMs: 100 });
  const server = new McpServer(
    { name: "fixture", version: "1.0.0" },
    {
      capabilities: { logging: {}, resources: { subscribe: true } },
      extensions: [tasks],
      requestState: {
        verify(state) {
          if (!STATES.includes(state)) throw new Error("The state was changed.");
        },
      },
    },
  );
  const tool = (name, run, inputSchema = z.looseObject({})) =>
    server.registerTool(name, { description: `The suite's ${name}.`, inputSchema }, run);
  addPlainTools(tool, notify);
  addQuestions(tool);
  addRounds(tool);
  addTasks(tool, tasks);
  addResources(server);
  addPrompts(server);
  return server;
}

function addPlainTools(tool, notify) {
  tool("test_simple_text", () => text("Some text."));
  tool("test_image_content", () => ({ content: [IMAGE] }));
  tool("test_audio_content", () => ({ content: [{ type: "audio", data: BYTES, mimeType: "audio/wav" }] }));
  tool("test_embedded_resource", () => ({ content: [embedded("test://embedded-resource")] }));
  tool("test_multiple_content_types", () => ({
    content: [block("Three kinds."), IMAGE, embedded("test://mixed")],
  }));
  tool("test_error_handling", () => ({ ...text("It went wrong."), isError: true }));
  const inSteps = (step) => async (_, context) => {
    for (const progress of [0, 50, 100]) await step(context.mcpReq, progress).then(() => sleep(50));
    return text("Done.");
  };
  const logging = inSteps((request, progress) => request.log("info", `At ${progress}.`));
  tool("test_tool_with_logging", logging);
  tool("test_logging_tool", logging);
  tool(
    "test_tool_with_progress",
    inSteps((request, progress) => {
      const params = { progressToken: request._meta.progressToken, progress, total: 100 };
      return request.notify({ method: "notifications/progress", params });
    }),
  );
  tool("test_reconnection", async (_, { http }) => {
    http?.closeSSE?.();
    return sleep(200, text("Back again."));
  });
  tool("test_missing_capability", () => {
    throw new MissingRequiredClientCapabilityError({ requiredCapabilities: { sampling: {} } });
  });
  tool("test_trigger_tool_change", () => text(notify().toolsChanged() ?? "Told."));
  tool("test_trigger_prompt_change", () => text(notify().promptsChanged() ?? "Told."));
  const region = { type: "string", "x-mcp-header": "Region" };
  tool(
    "test_custom_header",
    text,
    fromJsonSchema({ type: "object", properties: { region }, required: ["region"] }),
  );
  const string = { type: "string" };
  const schema = {
    $schema: "https://json-schema.org/draft/2020-12/schema",
    type: "object",
    $defs: {
      address: { $anchor: "addressDef", type: "object", properties: { street: string, city: string } },
    },
    properties: { address: { $ref: "#/$defs/address" }, contactMethod: string, phone: string, email: string },
    allOf: [{ anyOf: [{ required: ["phone"] }, { required: ["email"] }] }],
    if: { properties: { contactMethod: { const: "phone" } }, required: ["contactMethod"] },
    // biome-ignore lint/suspicious/noThenProperty: It is a keyword of JSON Schema.
    then: { required: ["phone"] },
    else: { required: ["email"] },
    additionalProperties: false,
  };
  tool("json_schema_2020_12_tool", text, fromJsonSchema(schema));
}

/** Requests that the server makes of a client with a session. */
function addQuestions(tool) {
  const asking =
    (properties) =>
    async (_, { mcpReq }) =>
      text(await mcpReq.elicitInput(form(properties)));
  const titled = (...names) => names.map((name) => ({ const: name, title: name.toUpperCase() }));
  tool("test_sampling", async ({ prompt }, { mcpReq }) =>
    text(await mcpReq.requestSampling(sampling(prompt))),
  );
  tool("test_elicitation", asking({ username: { type: "string" }, email: { type: "string" } }));
  tool(
    "test_elicitation_sep1034_defaults",
    asking({
      name: { type: "string", default: "John Doe" },
      age: { type: "integer", default: 30 },
      score: { type: "number", default: 95.5 },
      status: { type: "string", enum: ["active", "inactive", "pending"], default: "active" },
      verified: { type: "boolean", default: true },
    }),
  );
  const options = { type: "string", enum: ["option1", "option2", "option3"] };
  tool(
    "test_elicitation_sep1330_enums",
    asking({
      untitledSingle: options,
      titledSingle: { type: "string", oneOf: titled("value1", "value2", "value3") },
      legacyEnum: { type: "string", enum: ["opt1", "opt2", "opt3"], enumNames: ["One", "Two", "Three"] },
      untitledMulti: { type: "array", items: options },
      titledMulti: { type: "array", items: { anyOf: titled("value1", "value2", "value3") } },
    }),
  );
}

/** Asks until every request has its answer. */
function needing(
  inputRequests,
  requestState,
  done = (answers) => text(`state-ok ${JSON.stringify(answers)}`),
) {
  return (_, context) => {
    const { inputResponses = {} } = context.mcpReq;
    const isAnswered = Object.keys(inputRequests).every((key) => inputResponses[key]);
    return isAnswered ? done(inputResponses, context) : inputRequired({ inputRequests, requestState });
  };
}

function addRounds(tool) {
  const round = (name, run) => tool(`test_input_required_result_${name}`, run);
  const name = { user_name: field("name") };
  tool("test_streaming_elicitation", needing(name));
  round("elicitation", needing(name));
  round("sampling", needing({ capital_question: SAMPLE }));
  round("capabilities", needing({ capital_question: SAMPLE }));
  round("list_roots", needing({ client_roots: ROOTS }));
  round("request_state", needing({ confirm: field("ok", "boolean") }, "first"));
  round("tampered_state", needing({ confirm: field("ok", "boolean") }, "first"));
  round("multiple_inputs", needing({ ...name, greeting: SAMPLE, client_roots: ROOTS }, "first"));
  const second = needing({ step2: field("color") }, "second");
  const first = needing({ step1: field("name") }, "first", (_, context) => second({}, context));
  round("multi_round", (args, context) =>
    (context.mcpReq.requestState() === "second" ? second : first)(args, context),
  );
}

function addTasks(tool, tasks) {
  const asTask = (work) => async (args, context) => {
    const task = await tasks.create(context);
    const handle = store.handle(task.taskId);
    work(args, handle).then(handle.complete, ({ message }) => handle.fail({ code: -32603, message }));
    return task;
  };
  const compute = ({ seconds = 0 }, { signal }) => sleep(seconds * 1000, text("Computed."), { signal });
  const asking = (requests) => asTask(async (_, handle) => text(await handle.requireInput(requests)));
  tool("greet", ({ name }) => text(`Hello, ${name}!`));
  tool("slow_compute", (args, context) =>
    declaresTasksExtension(context) ? asTask(compute)(args, context) : compute(args, {}),
  );
  tool(
    "failing_job",
    asTask(() => sleep(100, { ...text("It went wrong."), isError: true })),
  );
  tool(
    "protocol_error_job",
    asTask(() => Promise.reject(new Error("It broke."))),
  );
  tool("confirm_delete", asking({ confirm: field("confirm", "boolean") }));
  tool("multi_input", asking({ name: field("name"), confirm: field("confirm", "boolean") }));
  const greet = asTask(async (answers) => text(`Hello, ${acceptedContent(answers, "user_name")?.name}!`));
  tool("test_tool_with_task", needing({ user_name: field("name") }, undefined, greet));
}

function addResources(server) {
  const resource = (name, uri, content) =>
    server.registerResource(name, uri, { description: `The suite's ${name}.` }, ({ href }, variables) => ({
      contents: [{ uri: href, ...content(variables) }],
    }));
  resource("text", "test://static-text", () => ({ mimeType: "text/plain", text: "Some text." }));
  resource("binary", "test://static-binary", () => ({ mimeType: "image/png", blob: BYTES }));
  resource("watched", "test://watched-resource", () => ({ mimeType: "text/plain", text: "Watched." }));
  const template = new ResourceTemplate("test://template/{id}/data", { list: undefined });
  resource("template", template, ({ id }) => ({
    mimeType: "application/json",
    text: JSON.stringify({ id }),
  }));
  for (const method of ["resources/subscribe", "resources/unsubscribe"])
    server.server.setRequestHandler(method, () => ({}));
}

function addPrompts(server) {
  const said = (...blocks) => ({ messages: blocks.map((content) => ({ role: "user", content })) });
  const prompt = (name, shape, run) =>
    server.registerPrompt(
      name,
      { description: `The suite's ${name}.`, argsSchema: shape && z.object(shape) },
      run,
    );
  prompt("test_simple_prompt", undefined, () => said(block("A prompt.")));
  const arg1 = completable(z.string(), () => ["paris"]);
  prompt("test_prompt_with_arguments", { arg1, arg2: z.string() }, (args) =>
    said(block(JSON.stringify(args))),
  );
  prompt("test_prompt_with_embedded_resource", { resourceUri: z.string() }, (args) =>
    said(embedded(args.resourceUri)),
  );
  prompt("test_prompt_with_image", undefined, () => said(IMAGE, block("Describe it.")));
  const withContext = needing({ user_context: field("context") }, undefined, () =>
    said(block("With context.")),
  );
  prompt("test_input_required_result_prompt", undefined, (context) => withContext({}, context));
}
