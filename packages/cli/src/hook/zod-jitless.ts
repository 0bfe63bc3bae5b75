// A hook checks one value with each schema, so the code that zod would generate for it never pays for itself.
import { z } from "zod";

z.config({ jitless: true });
