// Telling the user something, and asking.

import { button, byId, h, render } from "./dom.js";
import { state, update } from "./state.js";

/** A banner, which replaces any other on its topic. With a remedy, it stays until that is tried. */
export function notify(topic, text, remedy) {
  state.notices.set(topic, { text, remedy });
  update();
}

export function withdraw(topic) {
  if (state.notices.delete(topic)) update();
}

/** For screen readers only. */
export function announce(text) {
  byId("spoken").textContent = text;
}

export function drawNotices() {
  const banners = [...state.notices].map(([topic, { text, remedy }]) => {
    const act = () => {
      withdraw(topic);
      remedy?.run();
    };
    const props = { key: topic, class: remedy && "urgent" };
    return h("div.notice", props, h("p", {}, text), button(remedy?.text ?? "Close", act));
  });
  render(byId("notices"), banners);
}

/** Resolves to the form's fields, with the chosen key of `answers` as `answer`; null if cancelled. */
export function ask(title, content, answers) {
  const dialog = byId("question");
  return new Promise((resolve) => {
    const finish = (reply) => {
      dialog.close();
      resolve(reply);
    };
    const onsubmit = (event) => {
      event.preventDefault();
      finish({ ...Object.fromEntries(new FormData(event.target)), answer: event.submitter.value });
    };
    const choices = Object.entries(answers).map(([value, text], rank) =>
      h("button", { value, class: rank === 0 && "primary" }, text),
    );
    const row = h(
      "div.row",
      {},
      choices,
      button("Cancel", () => finish(null)),
    );
    dialog.replaceChildren();
    dialog.oncancel = () => resolve(null);
    render(dialog, h("form", { onsubmit }, h("h2", { id: "question-title" }, title), content, row));
    dialog.showModal();
  });
}

export const textField = (text, name, props) =>
  h(
    "label.field",
    {},
    text,
    h("input", { name, required: true, pattern: ".*\\S.*", autocomplete: "off", ...props }),
  );
