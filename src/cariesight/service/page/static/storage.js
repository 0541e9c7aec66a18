// IndexedDB, as rows of { reader, id, field, value }. A write never reads first, so two tabs
// can undo each other's work only by changing the very same field, such as one mark.

const STORE = "fields";
let opening = null;

function database() {
  opening ??= new Promise((resolve, reject) => {
    const request = indexedDB.open("cariesight");
    request.onupgradeneeded = () =>
      request.result.createObjectStore(STORE, { keyPath: ["reader", "id", "field"] });
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
  return opening;
}

/** Resolves, once the transaction is on disk, to the result of the request that `use` returns. */
async function transact(mode, use) {
  try {
    const transaction = (await database()).transaction(STORE, mode, { durability: "strict" });
    const request = use(transaction.objectStore(STORE));
    transaction.commit();
    return await new Promise((resolve, reject) => {
      transaction.oncomplete = () => resolve(request?.result);
      transaction.onabort = () => reject(transaction.error);
    });
  } catch (error) {
    opening = null; // The browser may have closed the connection.
    throw error;
  }
}

// An array sorts after every string.
const startingWith = (prefix) => IDBKeyRange.bound(prefix, [...prefix, []]);

/** The rows of a reader, or of one of their images. */
export const load = (...prefix) =>
  transact("readonly", (store) => store.getAll(startingWith(prefix)));

/** A row without a value is deleted. */
export const save = (rows) =>
  transact("readwrite", (store) => {
    for (const row of rows) {
      if (row.value == null) store.delete([row.reader, row.id, row.field]);
      else store.put(row);
    }
  });

/** The rows of a reader, or without one, of everybody. */
export const erase = (...prefix) =>
  transact("readwrite", (store) => store.delete(startingWith(prefix)));
