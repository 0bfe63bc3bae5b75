export * as views from "../tables/views.js";
export * as gauges from "../tables/views-gauges.js";
