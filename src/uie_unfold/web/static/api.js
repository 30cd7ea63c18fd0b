// Requests to our own server. A refusal becomes an Error with the server's words.

export class Stopped extends Error {
  message = "The program has stopped. Start it again, and this page will carry on.";
}

export function refusal(body, fallback) {
  return new Error(typeof body?.detail === "string" ? body.detail : fallback);
}

// The address's token is never sent, only this run's challenge signed with it: see access.py.
const token = new URLSearchParams(location.search).get("token");
let signature = null;

// Resolves to the value of an Authorization header.
export async function sign() {
  const bytes = (text) => new TextEncoder().encode(text);
  const challenge = await (await reach("/challenge")).text();
  const key = await crypto.subtle.importKey("raw", bytes(token), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const digest = new Uint8Array(await crypto.subtle.sign("HMAC", key, bytes(challenge)));
  signature = Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
  return `Bearer ${signature}`;
}

// For a link, which can send no header. It works until the server is restarted.
export const signed = (path) => `${path}?token=${signature}`;

const reach = (url, options) =>
  fetch(url, options).catch(() => {
    throw new Stopped();
  });

// With a `body`, it is sent as JSON.
export async function request(url, body, method = body ? "POST" : "GET") {
  const headers = body && { "content-type": "application/json" };
  const send = (authorization) => reach(url, { method, headers: { ...headers, authorization }, body: body && JSON.stringify(body) });
  let response = signature && (await send(`Bearer ${signature}`));
  if (!response || response.status === 401) response = await sign().then(send);
  if (response.status === 401) throw new Error("This page is out of date. Open the address that the command printed.");
  if (!response.ok) throw refusal(await response.json().catch(() => null), response.statusText);
  return response;
}

export const ask = async (...details) => (await request(...details)).json();

export const $ = (id) => document.getElementById(id);

// Children that are strings stay text.
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));
