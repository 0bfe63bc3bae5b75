// One contender of bench/ask.ts. Each call asks an owner, is approved, and then runs its tool.
import { serveLoads } from "./contender.js";
import { openDesk, SMALL_CENTS, sprag } from "./desk.js";

const [kind, file = ""] = process.argv.slice(2);
const cents = SMALL_CENTS + 1;

if (kind === "langgraph") {
  const { Annotation, Command, interrupt, isInterrupted, START, StateGraph } = await import(
    "@langchain/langgraph"
  );
  const { SqliteSaver } = await import("@langchain/langgraph-checkpoint-sqlite");
  const checkpointer = SqliteSaver.fromConnString(file);
  checkpointer.db.exec("pragma journal_mode = wal; pragma synchronous = full");
  const graph = new StateGraph(Annotation.Root({ order: Annotation<string>, refundId: Annotation<string> }))
    .addNode("refund", ({ order }) =>
      interrupt({ order, cents }) === "yes" ? { refundId: `re_${order}` } : {},
    )
    .addEdge(START, "refund")
    .compile({ checkpointer });
  serveLoads(async (order) => {
    const thread = { configurable: { thread_id: order }, durability: "sync" } as const;
    if (!isInterrupted(await graph.invoke({ order }, thread))) throw new Error("A run did not pause.");
    const { refundId } = await graph.invoke(new Command({ resume: "yes" }), thread);
    if (refundId !== `re_${order}`) throw new Error(`A run returned ${refundId}.`);
  });
} else {
  const desk = await openDesk({ store: file });
  const ana = sprag.owner(desk.firewall, "ana");
  serveLoads(async (order) => {
    const asked = await desk.refund(order, cents, { mission: order });
    if (asked.status !== "pending") throw new Error(`A call was ${asked.status}.`);
    await ana.approve(asked.request.id, { digest: asked.request.digest });
    await desk.verified(order, { mission: order }, cents);
  });
}
