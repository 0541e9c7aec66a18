// The buttons along the top, and the page before any image is open.

import { openCamera } from "./camera.js";
import { button, byId, checkbox, h, render, toggle } from "./dom.js";
import { saveLabels } from "./label-file.js";
import { askName, clearBrowser, setBlind, signOut } from "./reader.js";
import { isBlind, listed } from "./records.js";
import { state, update } from "./state.js";

const pick = (id) => () => byId(id).click();

function menu(shown) {
  const item = (text, action) =>
    button(text, () => {
      byId("menu").hidePopover();
      action();
    });
  return [
    h("button", { key: "more", type: "button", popovertarget: "menu" }, "More"),
    h(
      "div",
      { key: "menu", id: "menu", popover: "auto" },
      shown && item("Take a photo", openCamera),
      item("Open a folder", pick("folder")),
      item("Open a label file", pick("label-file")),
      state.reader && item("Leave the review", signOut),
      item("Keys and privacy", () => byId("help").showModal()),
      item("Clear this browser", clearBrowser),
    ),
  ];
}

function reviewing() {
  const records = listed();
  const finished = records.filter(({ status }) => status).length;
  return [
    h(
      "span.reader",
      { key: "reader" },
      h("b", {}, state.reader.name),
      ` ${finished} of ${records.length} finished`,
    ),
    checkbox("Blind", isBlind(), setBlind),
    button("Save labels", saveLabels, { key: "save", disabled: !records.length }),
  ];
}

export function drawHeader(shown) {
  const present = () => update({ presenting: !state.presenting, drawing: false });
  const working = !state.presenting;
  render(
    byId("actions"),
    working && state.reader && reviewing(),
    working &&
      !state.reader && [
        isBlind() && checkbox("Blind", true, setBlind),
        button("Start a review", askName, { key: "start" }),
      ],
    working && shown && button("Open images", pick("files"), { key: "open" }),
    shown && [
      toggle("Patient view", state.presenting, present, { key: "present", class: "wide" }),
      button("Print", () => print(), { key: "print" }),
    ],
    working && menu(shown),
  );
  render(byId("welcome"), !shown && welcome());
}

function welcome() {
  const kept = state.reader
    ? "The server keeps nothing. This browser keeps your marks and a copy of each picture until you clear them."
    : "The server keeps nothing, and neither does this browser until you start a review.";
  return h(
    "div.target",
    {},
    h("img", { src: "static/icon.svg", alt: "", width: 64, height: 64 }),
    h(
      "h2",
      {},
      h("span.wide", {}, "Drop radiographs or mouth photos here"),
      h("span.narrow", {}, "Look for tooth decay in a photo or a radiograph"),
    ),
    h("p.muted", {}, "DICOM, JPEG, PNG, TIFF, HEIC and more: one file or a whole folder."),
    h(
      "div.row",
      {},
      button("Open images", pick("files"), { class: "primary" }),
      button("Take a photo", openCamera),
    ),
    h("p.muted", {}, kept),
  );
}
