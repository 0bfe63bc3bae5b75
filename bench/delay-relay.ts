// Makes a local server seem far away: a TCP relay on loopback that holds back each of the server's replies.
// Its arguments are the server's port and the delay in milliseconds. It sends its own port to the parent process.
import { type AddressInfo, connect, createServer } from "node:net";

const [port = 0, delayMs = 0] = process.argv.slice(2).map(Number);

const relay = createServer({ noDelay: true }, (client) => {
  const server = connect({ host: "127.0.0.1", port, noDelay: true });
  client.pipe(server);
  // Timers of one length fire in the order in which they were set, so the bytes keep their order.
  server.on("data", (chunk) => setTimeout(() => client.write(chunk), delayMs));
  server.on("close", () => setTimeout(() => client.end(), delayMs));
  server.on("error", () => client.destroy());
  client.on("error", () => server.destroy());
});
relay.listen(0, "127.0.0.1", () => process.send?.((relay.address() as AddressInfo).port));
process.on("disconnect", () => process.exit());
