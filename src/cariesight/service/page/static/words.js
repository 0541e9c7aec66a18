// Small pieces of wording. Whatever is said of a model's result comes from the server.

export const counted = (count, noun, plural = `${noun}s`) =>
  `${count} ${count === 1 ? noun : plural}`;

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Puts 2.png before 10.png. */
export const byName = new Intl.Collator(undefined, { numeric: true }).compare;

/** Equal for names that differ only in letter case, spacing or the encoding of an accent. */
export const folded = (name) => name.normalize("NFKC").trim().replace(/\s+/g, " ").toLowerCase();

/** The local date and time, fit for a file name. */
export function timestamp() {
  const now = new Date();
  const local = new Date(now - now.getTimezoneOffset() * 60_000);
  return local.toISOString().slice(0, 19).replace("T", "-").replaceAll(":", "");
}
