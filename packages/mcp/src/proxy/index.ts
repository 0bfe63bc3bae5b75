export { childServer } from "./child.js";
export { Gate } from "./gate.js";
export { serveHttp } from "./http.js";
export { remoteServer } from "./remote.js";
export { serveStreams } from "./stdio.js";
