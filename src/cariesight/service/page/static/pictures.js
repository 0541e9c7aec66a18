// Addresses for the records' pictures, which last as long as the record shows them.

import { state } from "./state.js";

const urls = new Map();

/** `which` is "picture" or "thumbnail". */
export function urlOf({ id, content }, which) {
  const key = `${id} ${which}`;
  if (!urls.has(key))
    urls.set(key, { id, received: content.received, url: URL.createObjectURL(content[which]) });
  return urls.get(key).url;
}

export function releaseStale() {
  for (const [key, { id, received, url }] of urls) {
    if (state.records.get(id)?.content?.received === received) continue;
    URL.revokeObjectURL(url);
    urls.delete(key);
  }
}
