// Calls to the server, and what to say when one fails.

import { h } from "./dom.js";
import { ask, notify, textField, withdraw } from "./messages.js";
import { session } from "./state.js";

const GONE =
  "The server does not answer. Check that cariesight serve is running and that you are on its network.";
const BUSY = "The server is busy with other images.";
const LOCKED = "The server needs its access token, and this page has none or a wrong one.";
const PATIENCE_MS = 300_000;

let token = session.get("token");
const interrupted = new Set();

/** The fault lies with the server or the way to it, so the same call may work later. */
export class Outage extends Error {}

/** Takes the token out of the address, where it would be bookmarked, shown and printed. */
export function takeToken() {
  const given = tokenIn(location.hash);
  if (!given) return;
  history.replaceState(null, "", location.pathname + location.search);
  useToken(given);
}

const tokenIn = (address) => new URLSearchParams(address.split("#")[1]).get("token");

function useToken(given) {
  token = given;
  session.set("token", token);
  resume();
}

/** The reply's JSON. A form or file is sent as it is, and any other body as JSON. */
export async function call(path, body) {
  const headers = /^[!-~]+$/.test(token ?? "") ? { Authorization: `Bearer ${token}` } : {};
  if (body && !(body instanceof FormData)) headers["Content-Type"] = "application/json";
  const payload = body instanceof FormData || body instanceof Blob ? body : JSON.stringify(body);
  const options = {
    method: body ? "POST" : "GET",
    headers,
    body: payload,
    signal: AbortSignal.timeout(PATIENCE_MS),
  };
  const response = await fetch(path, options).catch(() => null);
  const reply = await response?.json().catch(() => null);
  if (response?.ok && reply) return reply;
  if (!response || response.ok || [502, 504].includes(response.status)) throw new Outage(GONE);
  if ([429, 503].includes(response.status)) throw new Outage(BUSY);
  if (response.status === 401) throw new Outage(LOCKED);
  const cause = [reply?.reason, reply?.detail].find((text) => typeof text === "string");
  throw new Error(cause ?? `The server failed with status ${response.status}.`);
}

export async function upload(path, file, fields = {}) {
  // A file that has been moved or changed would otherwise look like a server that is gone.
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Error("The browser could not read this file. Choose it again.");
  });
  const form = new FormData();
  form.append("image", new Blob([bytes]), "image");
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  return call(path, form);
}

/** Tells of a failed call. After an outage, the banner's button runs `again`. */
export function report(error, again) {
  if (!(error instanceof Outage)) return notify("refusal", error.message);
  interrupted.add(again);
  const remedy =
    error.message === LOCKED
      ? { text: "Enter the token", run: askToken }
      : { text: "Try again", run: resume };
  notify("server", error.message, remedy);
}

function resume() {
  const calls = [...interrupted];
  interrupted.clear();
  withdraw("server");
  calls.forEach((again) => again());
}

async function askToken() {
  const hint = h(
    "p",
    {},
    "It is in the address that cariesight serve printed. Paste the token or that whole address.",
  );
  const reply = await ask("Access token", [hint, textField("Token", "token")], {
    use: "Try again",
  });
  if (reply) useToken(tokenIn(reply.token.trim()) ?? reply.token.trim());
  else resume();
}
