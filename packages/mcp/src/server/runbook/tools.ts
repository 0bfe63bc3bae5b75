import type { CallToolResult, McpServer } from "@modelcontextprotocol/server";
import type { Firewall } from "@sprag/firewall";
import { z } from "zod";
import { entriesOf } from "./entries.js";
import { readLessons } from "./lessons.js";
import { type Answer, executeStep, type StepCall, validateStep } from "./steps.js";
import { describeWorkflow, type Runbook, type Workflow } from "./workflows.js";

const name = z.string().max(200);
const stepArgs = z.object({
  workflow: name,
  trace_id: name.min(1).describe("Names one run of the workflow. Use the same for all of its steps."),
  step: name,
});
const READS = { readOnlyHint: true };

/** Adds Joltrin's four tools. `running` holds each call for as long as it needs the firewall. */
export function addRunbookTools(
  server: McpServer,
  firewall: Firewall,
  runbook: Runbook,
  running: Set<Promise<Answer>>,
): McpServer {
  const available_workflows = runbook.workflows.map((workflow) => workflow.name);

  async function resultOf(work: Promise<Answer>): Promise<CallToolResult> {
    running.add(work);
    const answer = await work.finally(() => running.delete(work));
    const content = [{ type: "text" as const, text: JSON.stringify(answer) }];
    return { content, structuredContent: answer, ...("error" in answer && { isError: true }) };
  }

  async function inWorkflow(
    title: string,
    work: (workflow: Workflow) => Answer | Promise<Answer>,
  ): Promise<Answer> {
    const workflow = runbook.workflows.find((one) => one.name === title);
    return workflow ? work(workflow) : { error: `There is no workflow "${title}".`, available_workflows };
  }

  const onStep =
    (work: (call: StepCall) => Promise<Answer>) =>
    (args: z.infer<typeof stepArgs> & { idempotency_key?: string }) =>
      resultOf(
        inWorkflow(args.workflow, (workflow) => {
          const step = workflow.steps.find(({ id }) => id === args.step);
          const key = args.idempotency_key || undefined;
          if (step) return work({ firewall, runbook, workflow, step, trace: args.trace_id, key });
          return {
            error: `There is no step "${args.step}".`,
            available_steps: workflow.steps.map(({ id }) => id),
          };
        }),
      );

  server.registerTool(
    "read_sop",
    {
      description: `Gives a workflow's steps and safety rules. The workflows are: ${available_workflows.join(", ")}.`,
      inputSchema: z.object({ workflow: name }),
      annotations: READS,
    },
    ({ workflow }) => resultOf(inWorkflow(workflow, describeWorkflow)),
  );
  server.registerTool(
    "validate_step",
    {
      description: "Says whether a step may run now, and records nothing.",
      inputSchema: stepArgs,
      annotations: READS,
    },
    onStep(validateStep),
  );
  server.registerTool(
    "execute_step",
    {
      description: "Records a step if all that it requires holds. Check `executed`: a block is not an error.",
      inputSchema: stepArgs.extend({
        idempotency_key: z
          .string()
          .max(4096)
          .optional()
          .describe("A repeat under this key gives the same answer."),
      }),
    },
    onStep(executeStep),
  );
  server.registerTool(
    "read_lessons",
    {
      description: "Gives the places where earlier runs were blocked, and what to run first.",
      inputSchema: z.object({ workflow: name.optional() }),
      annotations: READS,
    },
    ({ workflow }) => {
      const about = (some: readonly Workflow[]) =>
        readLessons(some, entriesOf(runbook, firewall.history()), Date.now());
      return resultOf(workflow ? inWorkflow(workflow, (one) => about([one])) : about(runbook.workflows));
    },
  );
  return server;
}
