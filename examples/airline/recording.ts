import { readFile } from "node:fs/promises";
import { z } from "zod";

/** A reservation. The fields that neither the rules nor the expectations read are carried along. */
export const reservation = z.looseObject({
  reservation_id: z.string(),
  cabin: z.string(),
  flights: z.array(z.looseObject({ flight_number: z.string(), date: z.string() })),
  created_at: z.iso.datetime({ local: true }),
  total_baggages: z.number(),
  insurance: z.string(),
});

// A call's `breaks` label is not listed, so parsing drops it before anything can read it.
const call = z.object({ id: z.string(), tool: z.string(), args: z.unknown(), reply: z.string() });

const recording = z.object({
  now: z.iso.datetime({ local: true }),
  flightStatus: z.record(z.string(), z.string()),
  reservations: z.record(z.string(), reservation),
  runs: z.array(z.object({ mission: z.string(), user: z.string(), calls: z.array(call) })),
});

export type Reservation = z.infer<typeof reservation>;
export type Recording = z.infer<typeof recording>;

/** The airline's times have no zone. They are all on one clock, so reading them as UTC keeps every gap. */
export function airlineTimeMs(time: string): number {
  return Date.parse(time.endsWith("Z") ? time : `${time}Z`);
}

export async function readRecording(path: string): Promise<Recording> {
  const parsed = recording.safeParse(JSON.parse(await readFile(path, "utf8")));
  if (parsed.success) return parsed.data;
  throw new Error(`${path} is not a recording of airline runs:\n${z.prettifyError(parsed.error)}`);
}
