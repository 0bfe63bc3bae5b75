import {
  context,
  type MeterProvider,
  metrics,
  SpanStatusCode,
  type TracerProvider,
  trace,
} from "@opentelemetry/api";
import { checkOptions, type Requirement, systemRuntime } from "@sprag/core";
import { type Firewall, watchCalls } from "@sprag/firewall";
import {
  type Described,
  describeError,
  describeReasons,
  describeResult,
  describeStep,
} from "./attributes.js";

/** Where telemetry goes. Each provider is the global one unless set. */
export interface InstrumentOptions {
  readonly tracerProvider?: TracerProvider;
  readonly meterProvider?: MeterProvider;
}

const providing = (name: string, method: string): Requirement => [
  `an OpenTelemetry ${name}`,
  (value) => typeof Object(value)[method] === "function",
];
const OPTIONS: Readonly<Record<keyof InstrumentOptions, Requirement>> = {
  tracerProvider: providing("TracerProvider", "getTracer"),
  meterProvider: providing("MeterProvider", "getMeter"),
};

/** A block or a request is the firewall at work, and no error. */
const ERRORS: readonly string[] = ["mismatch", "failed", "unknown"];
/** The SDK's own boundaries suit milliseconds. */
const SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60];

/**
 * Gives each of a firewall's calls a span, under which the tool's own spans nest, and counts and times the calls.
 * Start the OpenTelemetry SDK first. No argument, result or message is recorded.
 *
 * @example
 * const stop = instrument(firewall);
 *
 * @returns A function that ends the instrumentation.
 * @throws SpragError `invalid_argument`, also for a firewall that is instrumented already.
 */
export function instrument(firewall: Firewall, options: InstrumentOptions = {}): () => void {
  checkOptions("instrument", options, OPTIONS);
  const tracer = (options.tracerProvider ?? trace).getTracer("sprag");
  const meter = (options.meterProvider ?? metrics).getMeter("sprag");
  const duration = meter.createHistogram("sprag.call.duration", {
    description: "How long a step of a call took, with its tool, its reads and any wait.",
    unit: "s",
    advice: { explicitBucketBoundaries: SECONDS },
  });
  const active = meter.createUpDownCounter("sprag.call.active", {
    description: "The steps that are under way.",
    unit: "{call}",
  });
  const reasons = meter.createCounter("sprag.call.reasons", {
    description: "Why calls were blocked, had to wait for an owner, or would have been stopped.",
    unit: "{reason}",
  });

  return watchCalls(firewall, (step) => {
    const start = describeStep(step);
    const name = `sprag.${step.step}${step.effectType === undefined ? "" : ` ${step.effectType}`}`;
    const span = tracer.startSpan(name, { attributes: { ...start.grouping, ...start.naming } });
    const within = trace.setSpan(context.active(), span);
    const startedMs = systemRuntime.elapsed();
    active.add(1, start.grouping);

    function end({ grouping, naming }: Described, failed: boolean): void {
      active.add(-1, start.grouping);
      duration.record(
        (systemRuntime.elapsed() - startedMs) / 1000,
        { ...start.grouping, ...grouping },
        within,
      );
      span.setAttributes({ ...grouping, ...naming });
      if (failed) span.setStatus({ code: SpanStatusCode.ERROR });
      span.end();
    }

    return {
      around: (work) => context.with(within, work),
      ended(result) {
        const { status } = result;
        for (const reason of describeReasons(result))
          reasons.add(1, { ...start.grouping, "sprag.status": status, ...reason });
        end(describeResult(result), ERRORS.includes(status));
      },
      threw: (error) => end(describeError(error), true),
    };
  });
}
