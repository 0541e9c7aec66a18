// Who is reading, and whether blind.

import { checkbox, h } from "./dom.js";
import { ask, notify, textField } from "./messages.js";
import { SETTINGS, erase, isBlind, switchTo, write } from "./records.js";
import { session, state, update } from "./state.js";
import { folded } from "./words.js";

export async function askName() {
  const content = [
    textField("Your name, as it should stand in the label file", "name", { maxlength: 100 }),
    checkbox("Blind: hide the model's suggestions", isBlind(), () => {}, { name: "blind" }),
    h(
      "p.muted",
      {},
      "From now on this browser keeps your marks and a copy of each picture, without its DICOM or EXIF fields, until you clear them. Give the same name to continue later.",
    ),
  ];
  const reply = await ask("Start a review", content, { start: "Start" });
  if (reply) await signIn(reply.name.trim(), Boolean(reply.blind));
}

/** The guest's images come along, and so does all that the guest saw. Blind mode is never lifted. */
export function signIn(name, blind) {
  const guest = state.records;
  return switchTo({ key: folded(name), name }, () => {
    if (blind) write(SETTINGS, { blind });
    guest.delete(SETTINGS);
    for (const { id, ...fields } of guest.values()) {
      if (state.records.get(id)?.image) delete fields.image;
      if (Object.keys(fields).length) write(id, fields);
    }
    session.set("guest", null);
  });
}

export async function signOut() {
  // A blind reader who then drops an image, without their name, must not be shown its suggestions.
  session.set("guest", [{ id: SETTINGS, field: "blind", value: isBlind() }]);
  update({ uploads: [], label: "caries" });
  await switchTo(null);
}

export async function setBlind(blind) {
  const explanation = h(
    "p",
    {},
    "Each image that you then look at is recorded, for good, as read with the model's suggestions.",
  );
  if (
    blind ||
    !state.reader ||
    (await ask("Show the model's suggestions?", explanation, { show: "Show them" }))
  ) {
    write(SETTINGS, { blind });
  }
  update({ selected: null });
}

export async function clearBrowser() {
  const explanation = h(
    "p",
    {},
    "This deletes pictures, marks and names from this browser, for good. Label files that were saved stay where they are.",
  );
  const answers = { ...(state.reader && { mine: "Clear mine" }), all: "Clear every reader's" };
  const reply = await ask("Clear this browser?", explanation, answers);
  if (!reply) return;
  await erase({ everybody: reply.answer === "all" }).catch(() => {
    notify(
      "clear",
      "Nothing was cleared: the browser refused. Clear this site's data in its settings.",
    );
  });
}
