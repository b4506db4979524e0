/** Making documents of files. */
import { call, upload } from "../app/api.js";

/** For a file chooser's `accept`. */
export const READABLE = ".txt,.text,.md,.markdown,.html,.htm,.xhtml,.csv,.tsv,.pdf,.docx";

/**
 * Gives the document as soon as the server has the file, before it is read.
 * @param {File} file
 * @param {(share: number) => void} [onProgress]
 * @param {string} [id] The document whose content it replaces.
 */
export async function sendFile(file, onProgress, id) {
  const body = { fileId: await upload(file, onProgress) };
  onProgress?.(1);
  return (await (id ? call("PUT /api/knowledge/{id}", { id, body }) : call("POST /api/knowledge", { body }))).document;
}

/** @param {{status: string}} document */
export const isPending = ({ status }) => status === "queued" || status === "processing";

/**
 * Gives the document once it can be searched, or throws the reason why it could not be read.
 * @param {File} file
 * @param {(share: number) => void} [onProgress] The share that is uploaded. At 1 the file is being read.
 */
export async function addFile(file, onProgress) {
  let added = await sendFile(file, onProgress);
  for (let pause = 150; isPending(added); pause = Math.min(pause * 1.5, 2000)) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    added = (await call("GET /api/knowledge/{id}", { id: added.id })).document;
  }
  if (added.status === "failed") throw new Error(added.error ?? "The file could not be read.");
  return added;
}
