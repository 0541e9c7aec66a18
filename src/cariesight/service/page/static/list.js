// The list of images, each with its state, and the heading of the one that is shown.

import { button, byId, h, render } from "./dom.js";
import { resultOf } from "./findings.js";
import { urlOf } from "./pictures.js";
import { fieldsOf, listed, show } from "./records.js";
import { remove } from "./review.js";
import { afterDrawing, state } from "./state.js";
import { discard } from "./uploads.js";

// No count of findings: that would show the model's opinion of images that nobody has opened.
const ANALYSIS = { analysed: "Analysed", rejected: "Not analysed", error: "Could not be read" };
const REVIEW = { done: "✓ Done", unreadable: "✕ Unreadable" };
let revealed = null;

/** The records, then the files that the server has yet to answer. */
export const entries = () => [...listed(), ...state.uploads];

export function step(by) {
  const all = entries();
  const next = all[all.findIndex(({ id }) => id === state.current) + by];
  if (next && !state.presenting) show(next.id);
}

const nameOf = (entry) => entry.image?.name ?? entry.name;

function stateOf(entry) {
  if (entry.file) return entry.failure ? "Not analysed" : entry.sending ? "Analysing…" : "Waiting";
  return ANALYSIS[resultOf(entry)?.status] ?? "Picture needed";
}

function item(entry, isNamesake) {
  const progress = REVIEW[entry.status] ?? (fieldsOf(entry, "mark").length > 0 && "In progress");
  const doubtful = entry.failure || (entry.content && resultOf(entry).status !== "analysed");
  const content = [
    entry.content?.thumbnail
      ? h("img", { src: urlOf(entry, "thumbnail"), alt: "", loading: "lazy" })
      : h("span.blank"),
    h(
      "span.name",
      {},
      nameOf(entry),
      isNamesake && entry.image && h("span.muted", {}, ` (${entry.id.slice(0, 8)})`),
    ),
    h(
      "span.states",
      {},
      h("span", { class: doubtful && "doubtful" }, stateOf(entry)),
      progress && h("b", {}, ` ${progress}`),
    ),
  ];
  const shown = entry.id === state.current;
  return h(
    "li",
    { key: entry.id },
    button(content, () => show(entry.id), { "aria-current": shown, tabindex: shown ? 0 : -1 }),
  );
}

function move(event) {
  const by = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
  if (!by) return;
  event.preventDefault();
  step(by);
  afterDrawing(() => byId("list").querySelector("[aria-current=true]").focus());
}

export function drawList(all, shown) {
  const uses = new Map();
  for (const name of all.map(nameOf)) uses.set(name, (uses.get(name) ?? 0) + 1);
  byId("list").hidden = all.length < 2 || state.presenting;
  render(
    byId("list"),
    h(
      "ul",
      { onkeydown: move },
      all.map((entry) => item(entry, uses.get(nameOf(entry)) > 1)),
    ),
  );
  if (revealed !== shown?.id)
    byId("list")
      .querySelector("[aria-current=true]")
      ?.scrollIntoView({ block: "nearest", inline: "nearest" });
  revealed = shown?.id;
  render(byId("heading"), shown && heading(all, shown));
}

function heading(all, shown) {
  const index = all.indexOf(shown);
  const size = shown.image?.width && `${shown.image.width} × ${shown.image.height} pixels`;
  return [
    h("h2", {}, nameOf(shown)),
    h(
      "p.muted",
      {},
      [shown.content?.title, size].filter(Boolean).join(" · "),
      h(
        "span.print",
        {},
        ` · Printed ${new Date().toLocaleDateString(undefined, { dateStyle: "long" })}`,
      ),
    ),
    !state.presenting &&
      h(
        "div.row.screen",
        {},
        all.length > 1 && [
          button("‹", () => step(-1), {
            class: "small wide",
            "aria-label": "Previous image",
            "aria-disabled": index === 0,
          }),
          h("span.muted.wide", {}, `${index + 1} of ${all.length}`),
          button("›", () => step(1), {
            class: "small wide",
            "aria-label": "Next image",
            "aria-disabled": index === all.length - 1,
          }),
        ],
        button("Remove", () => (shown.file ? discard(shown) : remove()), {
          class: "small quiet",
          "aria-label": "Remove this image",
        }),
      ),
  ];
}
