import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { onTestFinished } from "vitest";

export const newSecret = (bytes = 32) => `whsec_${randomBytes(bytes).toString("base64")}`;

/** A receiver on loopback. `payloads` are as the reference library verifies them. Set `answer` to change its reply. */
export async function openEndpoint() {
  const secret = newSecret();
  const server = createServer(async (request, response) => {
    const post = { headers: request.headers, body: await text(request) };
    endpoint.posts.push(post);
    const [status, headers] = [await endpoint.answer(post)].flat();
    response.writeHead(status, { connection: "close", ...headers }).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const endpoint = {
    server,
    target: { url: `http://127.0.0.1:${server.address().port}/hooks/private-path`, secret },
    posts: [],
    answer: (_post) => 204,
    payloads: () => endpoint.posts.map(({ body, headers }) => new Webhook(secret).verify(body, headers)),
    requestIds: () => endpoint.payloads().map(({ data }) => data.requestId),
    ids: () => endpoint.posts.map(({ headers }) => headers["webhook-id"]),
  };
  return endpoint;
}
