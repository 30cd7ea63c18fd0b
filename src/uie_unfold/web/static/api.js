// Requests to our own server. A refusal becomes an Error with the server's words.

export class Stopped extends Error {
  message = "The program has stopped. Start it again, and this page will carry on.";
}

export function refusal(body, fallback) {
  return new Error(typeof body?.detail === "string" ? body.detail : fallback);
}

// With a `body`, it is sent as JSON.
export async function request(url, body, method = body ? "POST" : "GET") {
  const headers = body && { "content-type": "application/json" };
  const response = await fetch(url, { method, headers, body: body && JSON.stringify(body) }).catch(() => {
    throw new Stopped();
  });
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
