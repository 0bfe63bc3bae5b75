import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { desk } from "./desk.mjs";

serveStdio(() => desk(process.argv[2]));
