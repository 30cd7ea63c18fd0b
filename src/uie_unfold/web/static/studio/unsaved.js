// Changes that the server has not yet stored. All tabs share them, with one entry for each part of
// each picture, so that no tab overwrites what another did.

const PREFIX = "uie-unfold change ";

function entries() {
  const names = Object.keys(localStorage).filter((name) => name.startsWith(PREFIX));
  return names.map((name) => [name, localStorage.getItem(name)]).filter(([, text]) => text !== null);
}

function gathered(held) {
  const changes = {};
  for (const [name, text] of held) {
    const [key, part] = name.slice(PREFIX.length).split(" ");
    const change = (changes[key] ??= { look: {} });
    (part === "keeper" ? change : change.look)[part] = JSON.parse(text);
  }
  return changes;
}

export const all = () => gathered(entries());

export function add(changes) {
  for (const [key, { look, ...rest }] of Object.entries(changes)) {
    for (const [part, value] of Object.entries({ ...look, ...rest })) {
      localStorage.setItem(`${PREFIX}${key} ${part}`, JSON.stringify(value));
    }
  }
}

// Forgets them once `save` has succeeded. Tabs take turns, or an old value could land last.
export const send = (save) =>
  navigator.locks.request(PREFIX, async () => {
    const held = entries();
    if (held.length) await save(gathered(held));
    for (const [name, text] of held) if (localStorage.getItem(name) === text) localStorage.removeItem(name);
  });
