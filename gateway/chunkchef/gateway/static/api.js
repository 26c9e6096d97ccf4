// The public HTTP API.

import { session } from "./session.js";

export async function send(
  path,
  { method = "GET", query = {}, json, body, signal, key = session.key() } = {},
) {
  const headers = { Authorization: `Bearer ${key}` };
  if (json) headers["Content-Type"] = "application/json";
  const parameters = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  const url = parameters.size ? `${path}?${parameters}` : path;
  let response;
  try {
    response = await fetch(url, { method, headers, signal, body: json ? JSON.stringify(json) : body });
  } catch (error) {
    throw error.name === "AbortError" ? error : new Error("The server cannot be reached.");
  }
  if (response.ok) return response;
  if (response.status === 401 && key === session.key()) session.lose();
  // A proxy in front of the gateway answers in its own way.
  const failure = await response.json().catch(() => ({ message: `The server answered ${response.status}.` }));
  throw Object.assign(new Error(failure.message), { status: response.status });
}

export const call = async (path, options) => (await send(path, options)).json();

// The `name` items of every page of a list.
export async function listAll(path, name, { query, signal } = {}) {
  const items = [];
  let pageToken = "";
  do {
    const page = await call(path, { query: { ...query, pageToken }, signal });
    items.push(...page[name]);
    pageToken = page.nextPageToken;
  } while (pageToken);
  return items;
}

export const jobPath = (id, rest = "") => `v1/jobs/${encodeURIComponent(id)}${rest}`;

export const answerPath = (id, rest = "") => `v1/answers/${encodeURIComponent(id)}${rest}`;
export const recipePath = (name) => `v1/recipes/${encodeURIComponent(name)}`;

export const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export async function* watch(id, signal) {
  const response = await send(jobPath(id, "/watch"), { signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = (unfinished + piece.value).split("\n");
    unfinished = lines.pop();
    for (const { result, error } of lines.map((line) => JSON.parse(line))) {
      if (error) throw new Error(error.message);
      yield result;
    }
  }
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
