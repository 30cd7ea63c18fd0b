// Short messages over the picture. Faults stay until they are closed.

import { $, element, Stopped } from "../api.js";
import { set, state, watch } from "./store.js";

const SECONDS = 4;

export const dismiss = (notice) => set({ notices: state.notices.filter((other) => other !== notice) });

export function withdraw(id) {
  const notice = state.notices.find((other) => other.id === id);
  if (notice) dismiss(notice);
}

// A notice takes the place of one with the same `id`.
export function notify(notice) {
  const id = notice.id ?? notice.text;
  const made = { ...notice, id };
  set({ notices: [...state.notices.filter((other) => other.id !== id), made] });
  if (!notice.fault && !notice.working && !notice.stays) setTimeout(() => dismiss(made), 1000 * SECONDS);
  return made;
}

// The server words its refusals for the command line too.
export const worded = (item, error) =>
  error instanceof Stopped ? error.message : `${item.name}: ${error.message.replace(/ (Give the centres|Use --).*/, "")}`;

// Shows `doing` while `work` runs, and then the text or notice that it returns.
export async function attempt(doing, item, work) {
  if (!item) return;
  const working = notify({ text: doing, working: true });
  try {
    const done = await work();
    if (done) notify(typeof done === "string" ? { text: done } : done);
  } catch (error) {
    if (!(error instanceof Stopped)) notify({ id: doing + "failed", text: worded(item, error), fault: true });
  }
  dismiss(working);
}

watch("notices", () => {
  const lines = state.notices.map((notice) => {
    const close = element("button", { className: "plain", ariaLabel: "Close", onclick: () => dismiss(notice) }, "×");
    const end = notice.working ? element("progress", { ariaLabel: notice.text }) : close;
    return element("li", { className: notice.fault ? "fault" : "" }, element("span", {}, notice.text), end);
  });
  $("notices").replaceChildren(...lines);
});
