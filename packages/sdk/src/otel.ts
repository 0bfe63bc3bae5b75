/**
 * OpenTelemetry spans and metrics for a firewall's calls. It needs `@opentelemetry/api`.
 *
 * @module sprag/otel
 */
export { type InstrumentOptions, instrument } from "@sprag/otel";
