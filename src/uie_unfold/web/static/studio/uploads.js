// Adding files and folders, and removing them again.

import { $, refusal, request, sign, Stopped } from "../api.js";
import { go } from "./browse.js";
import { counted } from "./edits.js";
import { attempt, notify, worded } from "./notices.js";
import { currentItem, selected, set, state, watch } from "./store.js";
import { checkNow, reload } from "./sync.js";

const waiting = []; // of { file, name }
let sending = null;

// fetch reports no progress of what it sends.
function send({ file, name }, report, authorization) {
  return new Promise((resolve, reject) => {
    sending = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    sending.open("POST", `/api/items?${new URLSearchParams({ name })}`);
    sending.setRequestHeader("authorization", authorization);
    sending.upload.onprogress = (event) => report(event.loaded);
    sending.onload = ({ target }) => (target.status === 200 ? resolve(target.response) : reject(refusal(target.response, target.statusText)));
    sending.onabort = () => resolve(null);
    sending.onerror = () => reject(new Error("could not be read, or sent."));
    sending.send(file);
  });
}

async function sendAll() {
  let [done, sent, shown] = [0, 0, false];
  while (waiting.length) {
    const next = waiting.shift();
    const report = (bytes) => {
      const all = waiting.reduce((sum, { file }) => sum + file.size, sent + next.file.size);
      set({ uploading: { text: `Adding ${done + 1} of ${done + 1 + waiting.length}`, share: (sent + bytes) / (all || 1) } });
    };
    report(0);
    try {
      const item = await send(next, report, await sign());
      if (item && !shown) await reload().then(() => go(item));
      shown ||= Boolean(item);
    } catch (error) {
      const stopped = await request("/api/status").then(() => false, (fault) => fault instanceof Stopped);
      const left = stopped ? `${counted(waiting.splice(0).length + 1, "file")} could not be added.` : worded(next, error);
      notify({ text: left, fault: true });
    }
    [done, sent] = [done + 1, sent + next.file.size];
  }
  await reload().catch(checkNow);
  set({ uploading: null });
}

function add(files) {
  const idle = !state.uploading;
  waiting.push(...files);
  if (idle && waiting.length) sendAll();
}

// A folder's photos and clips. Whatever else it holds is passed over.
async function inside(entry) {
  const name = entry.fullPath.slice(1);
  if (entry.isFile) return [{ file: await new Promise(entry.file.bind(entry)), name }];
  const [reader, entries] = [entry.createReader(), []];
  for (let more; (more = await new Promise(reader.readEntries.bind(reader))).length; ) entries.push(...more);
  const media = (child) => child.isDirectory || state.suffixes.some((suffix) => child.name.toLowerCase().endsWith(suffix));
  const wanted = entries.filter((child) => !child.name.startsWith(".") && media(child));
  return (await Promise.all(wanted.sort((a, b) => (a.name < b.name ? -1 : 1)).map(inside))).flat();
}

$("files").onchange = () => {
  add([...$("files").files].map((file) => ({ file, name: file.name })));
  $("files").value = "";
};
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dropping");
});
addEventListener("dragleave", (event) => event.relatedTarget || document.body.classList.remove("dropping"));
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  const dropped = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
  const found = dropped.map((one) => {
    const [entry, file] = [one.webkitGetAsEntry(), one.getAsFile()];
    return entry?.isDirectory ? inside(entry) : [{ file, name: file.name }];
  });
  attempt("Reading…", { name: "What was dropped" }, async () => {
    const files = (await Promise.all(found)).flat();
    add(files);
    return dropped.length && !files.length && "That folder holds no photos or clips.";
  });
});
$("stop-upload").onclick = () => {
  waiting.length = 0;
  sending.abort();
};

export function removeAdded() {
  const added = selected().filter((item) => item.uploaded);
  if (!added.length) return;
  attempt("Removing…", currentItem(), async () => {
    for (const { id } of added) await request(`/api/items/${id}`, undefined, "DELETE");
    await reload();
  });
}

watch("uploading online", () => {
  $("uploading").hidden = !state.uploading || !state.online;
  $("upload-text").textContent = state.uploading?.text;
  $("upload-progress").value = state.uploading?.share ?? 0;
});
