// Requests to our own server. A refusal becomes an Error with the server's words.

export async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The program has stopped. Start it again, then reload this page.");
  });
  if (!response.ok) {
    const { detail } = await response.json().catch(() => ({}));
    throw new Error(typeof detail === "string" ? detail : response.statusText);
  }
  return response;
}

export const getJson = async (url, options) => (await request(url, options)).json();

export const postJson = (url, body) =>
  getJson(url, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  });

export const $ = (id) => document.getElementById(id);

// Children that are strings stay text.
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
