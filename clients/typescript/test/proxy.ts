// An HTTP proxy on loopback, which records calls and can spoil them.

import { EventEmitter, once } from "node:events";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import {
  create,
  type DescMessage,
  fromBinary,
  type MessageInitShape,
  toBinary,
} from "@bufbuild/protobuf";
import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { DurationSchema, durationFromMs } from "@bufbuild/protobuf/wkt";
import { encodeEnvelope } from "@connectrpc/connect/protocol";
import { codeToHttpStatus, codeToString } from "@connectrpc/connect/protocol-connect";
import type { Code } from "../src/index.js";

const ENVELOPE_BYTES = 5;
const END_OF_STREAM = 2;

/** One call that reached the proxy. */
export class Exchange {
  /** Resolves when the reply has ended, or the client has hung up. */
  readonly closed: Promise<unknown>;

  constructor(
    readonly upstream: string,
    readonly incoming: IncomingMessage,
    readonly body: Buffer,
    readonly reply: ServerResponse,
  ) {
    this.closed = once(reply, "close");
  }

  get rpc(): string {
    return this.incoming.url?.split("/").at(-1) ?? "";
  }

  get isStream(): boolean {
    return this.incoming.headers["content-type"] === "application/connect+proto";
  }

  request<Schema extends DescMessage>(schema: Schema) {
    return fromBinary(schema, this.body.subarray(this.isStream ? ENVELOPE_BYTES : 0));
  }

  /** Sends the call on, and returns the server's reply. */
  async ask(): Promise<IncomingMessage> {
    const { host: _, ...headers } = this.incoming.headers;
    const url = this.upstream + this.incoming.url;
    const sent = request(url, { method: "POST", headers, agent: false }).end(this.body);
    sent.on("error", () => this.drop());
    void this.closed.then(() => sent.destroy());
    return new Promise((resolve) => sent.on("response", resolve));
  }

  async forward(): Promise<void> {
    const answer = await this.ask();
    const { connection: _, ...headers } = answer.headers;
    answer.pipe(this.reply.writeHead(answer.statusCode ?? 0, headers));
  }

  drop(): void {
    this.reply.destroy();
  }

  /** Answers in the server's place. A stream stays open. */
  send<Schema extends DescMessage>(schema: Schema, message: MessageInitShape<Schema>): void {
    const bytes = toBinary(schema, create(schema, message));
    if (this.isStream) this.#write(0, bytes);
    else this.reply.writeHead(200, { "content-type": "application/proto" }).end(bytes);
  }

  /** Ends a stream in the server's place. */
  endStream(error?: object): void {
    this.#write(END_OF_STREAM, Buffer.from(JSON.stringify({ error })));
    this.reply.end();
  }

  #write(flags: number, bytes: Uint8Array): void {
    if (!this.reply.headersSent) this.reply.setHeader("content-type", "application/connect+proto");
    this.reply.write(encodeEnvelope(flags, bytes));
  }
}

export type Fault = (exchange: Exchange) => unknown;

export const forward: Fault = (exchange) => exchange.forward();
export const drop: Fault = (exchange) => exchange.drop();
export const badGateway: Fault = ({ reply }) =>
  reply.writeHead(502, { "content-type": "text/html" }).end("<h1>Bad Gateway</h1>");
/** Leaves the call for the test to answer. */
export const hold: Fault = () => {};
/** The server handles the call, but the client never hears of it. */
export const loseReply: Fault = async (exchange) => {
  await buffer(await exchange.ask());
  exchange.drop();
};

export function failWith(code: Code, about: { reason?: string; retryMs?: number } = {}): Fault {
  const details = [];
  if (about.reason) details.push(detail("ErrorInfo", Buffer.from(about.reason)));
  if (about.retryMs !== undefined) {
    details.push(detail("RetryInfo", toBinary(DurationSchema, durationFromMs(about.retryMs))));
  }
  const error = { code: codeToString(code), message: "from the proxy", details };
  return (exchange) => {
    if (exchange.isStream) return exchange.endStream(error);
    exchange.reply.writeHead(codeToHttpStatus(code), { "content-type": "application/json" });
    return exchange.reply.end(JSON.stringify(error));
  };
}

function detail(type: string, fieldOne: Uint8Array) {
  const bytes = new BinaryWriter().tag(1, WireType.LengthDelimited).bytes(fieldOne).finish();
  return { type: `google.rpc.${type}`, value: Buffer.from(bytes).toString("base64") };
}

export class FaultyProxy {
  /** What to do with the next calls. Once these are used up, calls are forwarded. */
  readonly faults: Fault[] = [];
  readonly calls: Exchange[] = [];
  readonly #arrivals = new EventEmitter();
  readonly #listener = createServer();

  static async start(upstream: string): Promise<FaultyProxy> {
    const proxy = new FaultyProxy();
    proxy.#listener.on("request", (incoming, reply) => {
      buffer(incoming).then(
        (body) => proxy.#take(new Exchange(upstream, incoming, body, reply)),
        () => reply.destroy(),
      );
    });
    await once(proxy.#listener.listen(0, "127.0.0.1"), "listening");
    return proxy;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#listener.address() as AddressInfo).port}`;
  }

  get rpcs(): string[] {
    return this.calls.map((call) => call.rpc);
  }

  /** Waits for the call with this number, counted from 0. */
  async call(number: number): Promise<Exchange> {
    while (!this.calls[number]) await once(this.#arrivals, "call");
    return this.calls[number];
  }

  close(): void {
    this.#listener.close().closeAllConnections();
  }

  #take(exchange: Exchange): void {
    this.calls.push(exchange);
    (this.faults.shift() ?? forward)(exchange);
    this.#arrivals.emit("call");
  }
}
