/**
 * One request to the daemon, on a connection of its own.
 *
 * Pi never times a hook out, and a throw in one blocks the tool. So `request` always settles by its
 * deadline and never rejects: trouble comes back in the shape of the daemon's own failures.
 */
import { Socket } from "node:net";
import { findSocket } from "./endpoint.ts";
import { asObject, type JsonObject, parseObject } from "./json.ts";

const PROTOCOL = 1;
const DEFAULT_TIMEOUT_MS = 2000;
/** The daemon is told to give up this much earlier, so that its answer still arrives in time. */
const REPLY_MARGIN_MS = 200;
/** Beyond this, `setTimeout` fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const MAX_REPLY_BYTES = 16 * 1024 * 1024;
const LF = 0x0a;

export type Success = JsonObject & { ok: true };

/** Besides the daemon's codes there are `absent`, `timeout`, `aborted`, `disconnected` and `bad_reply`. */
export interface Failure {
  ok: false;
  error: { code: string; message: string };
}

export type Reply = Success | Failure;

export interface RequestOptions {
  /** The deadline. By default `OMWATCH_TIMEOUT_MS`, else two seconds. */
  timeoutMs?: number;
  signal?: AbortSignal;
  /** With `written`, the result is a bare success as soon as the request has left this process. */
  until?: "answered" | "written";
}

const ABSENT = failure("absent", "the daemon is not running");
const ABORTED = failure("aborted", "the request was aborted");
const DISCONNECTED = failure("disconnected", "the daemon hung up without answering");
export const UNREADABLE = failure("bad_reply", "the daemon's answer could not be read");
const OVERSIZED = failure("bad_reply", "the daemon's answer was too long");

export async function request(op: string, fields: JsonObject = {}, options: RequestOptions = {}): Promise<Reply> {
  const { timeoutMs = defaultTimeout(), signal, until = "answered" } = options;
  if (signal?.aborted) return ABORTED;
  const path = findSocket();
  if (path === undefined) return ABSENT;
  const allowance = until === "answered" ? Math.max(1, timeoutMs - REPLY_MARGIN_MS) : undefined;
  try {
    const line = `${JSON.stringify({ v: PROTOCOL, op, timeout_ms: allowance, ...fields })}\n`;
    return await exchange(path, line, { timeoutMs, signal, until });
  } catch (error) {
    return socketFailure(error as Error);
  }
}

function exchange(path: string, line: string, options: RequestOptions & { timeoutMs: number }): Promise<Reply> {
  const { timeoutMs, signal, until } = options;
  return new Promise((resolve) => {
    // An open socket would hang `pi -p`, so it is unref'd. That leaves the timer to keep Pi alive while a
    // hook waits: under `AbortSignal.timeout`, which holds nothing, `pi -p` exits in mid-run.
    const socket = new Socket().unref();
    const timer = setTimeout(() => finish(failure("timeout", `no answer within ${timeoutMs} ms`)), timeoutMs);
    const abort = () => finish(ABORTED);

    function finish(reply: Reply): void {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
      socket.destroy();
      resolve(reply);
    }

    signal?.addEventListener("abort", abort);
    socket.on("error", (error) => finish(socketFailure(error)));
    socket.on("close", () => finish(DISCONNECTED));
    onFirstReply(socket, finish);
    socket.connect({ path }, () => {
      socket.write(line, (error) => {
        if (error || until !== "written") return;
        timer.unref();
        resolve({ ok: true });
      });
    });
  });
}

function onFirstReply(socket: Socket, deliver: (reply: Reply) => void): void {
  const chunks: Buffer[] = [];
  let size = 0;
  socket.on("data", (chunk: Buffer) => {
    const end = chunk.indexOf(LF);
    const part = end < 0 ? chunk : chunk.subarray(0, end);
    chunks.push(part);
    size += part.length;
    if (size > MAX_REPLY_BYTES) deliver(OVERSIZED);
    else if (end >= 0) deliver(parseReply(Buffer.concat(chunks).toString("utf8")));
  });
}

function parseReply(line: string): Reply {
  const reply = parseObject(line);
  if (reply?.ok === true) return reply as Success;
  const { code, message } = asObject(reply?.error) ?? {};
  return typeof code === "string" && typeof message === "string" ? failure(code, message) : UNREADABLE;
}

export function defaultTimeout(): number {
  const wanted = Math.ceil(Number(process.env.OMWATCH_TIMEOUT_MS));
  return wanted > 0 ? Math.min(wanted, LONGEST_TIMER_MS) : DEFAULT_TIMEOUT_MS;
}

function socketFailure(error: NodeJS.ErrnoException): Failure {
  if (error.code === "ENOENT" || error.code === "ECONNREFUSED") return ABSENT;
  return failure("disconnected", `the daemon could not be reached (${error.code ?? error.message})`);
}

export function failure(code: string, message: string): Failure {
  return { ok: false, error: { code, message } };
}
