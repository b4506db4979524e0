/** @import { Answer, Options, Route, Schemas } from "../types/api" */
import { h } from "../parts/dom.js";
import { headers, holdAccount, isDisplaced } from "./credentials.js";

/** Fiko's address, with any prefix that a gateway puts before it. */
export const ROOT = location.origin + document.querySelector("meta[name=fiko-root]")?.getAttribute("content");

const SIGNING_IN = /^POST \/api\/auth\/(login|register|join)$/;

export class ApiError extends Error {
  /**
   * @param {Schemas["ErrorDetail"]} detail
   * @param {number} [status]
   */
  constructor(detail, status = 0) {
    super(detail.message);
    this.code = detail.code;
    this.fields = detail.fields ?? [];
    this.status = status;
  }
}

/**
 * As in `call("PUT /api/conversations/{id}", { id, body: { title } })`.
 * @template {Route} R
 * @param {R} route
 * @param {Options<R>} [options]
 * @returns {Promise<Answer<R>>}
 */
export async function call(route, options) {
  const response = await request(route, options);
  return response.status === 204 ? /** @type {Answer<R>} */ (undefined) : response.json();
}

/**
 * Every item of a list, for a picker. `page` is given each offset in turn.
 * @template T
 * @param {(paging: {limit: number, offset: number}) => Promise<{items: T[]}>} page
 */
export async function everything(page) {
  /** @type {T[]} */
  const all = [];
  for (;;) {
    const { items } = await page({ limit: 200, offset: all.length });
    // A page may end early to stay small, so only an empty one is surely the last.
    if (!items.length) return all;
    all.push(...items);
  }
}

/**
 * Saves the answer as a file.
 * @template {Route} R
 * @param {R} route
 * @param {Options<R>} options
 * @param {string} filename
 */
export async function download(route, options, filename) {
  save(await (await request(route, options)).blob(), filename);
}

/**
 * @param {Blob} blob
 * @param {string} filename
 */
export function save(blob, filename) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * Gives the `fileId` that a document or a package is then made from. `fetch` cannot tell how far an upload is.
 * @param {File} file
 * @param {(share: number) => void} [onProgress]
 * @returns {Promise<string>}
 */
export async function upload(file, onProgress) {
  const issued = await call("POST /api/files", { body: { filename: file.name, sizeBytes: file.size } });
  return new Promise((resolve, reject) => {
    const sending = new XMLHttpRequest();
    sending.upload.onprogress = (event) => onProgress?.(event.loaded / (event.total || 1));
    sending.onloadend = () => {
      if (sending.status >= 200 && sending.status < 300) resolve(issued.file.id);
      else reject(failure(sending.status, sending.responseText));
    };
    sending.open(issued.upload.method, issued.upload.url);
    sending.send(file);
  });
}

/**
 * @param {string} route
 * @param {any} [options]
 */
export async function request(route, options = {}) {
  if (isDisplaced() && route !== "POST /api/auth/login") {
    dispatchEvent(new Event("fiko:unauthorized"));
    throw new ApiError({ code: "unauthorized", message: "Another tab has signed in as somebody else." }, 401);
  }
  const [method, pattern] = route.split(" ");
  const url = new URL(ROOT + pattern.replace(/{(\w+)}/g, (_, name) => encodeURIComponent(options[name])));
  for (const [name, value] of Object.entries(options.query ?? {})) {
    if (value != null && value !== "") url.searchParams.set(name, value);
  }
  const { body, signal } = options;
  const isJson = body !== undefined && !(body instanceof Blob);
  const init = { method, signal, body: isJson ? JSON.stringify(body) : body };
  const type = isJson ? [["Content-Type", "application/json"]] : [];
  const response = await fetch(url, { ...init, headers: { ...headers(), ...Object.fromEntries(type) } }).catch(
    (error) => Promise.reject(signal?.aborted ? error : failure(0, "")),
  );
  if (response.ok && SIGNING_IN.test(route)) holdAccount((await response.clone().json()).user.id);
  if (response.ok) return response;
  if (response.status === 401 && !pattern.startsWith("/api/auth/")) dispatchEvent(new Event("fiko:unauthorized"));
  throw failure(response.status, await response.text());
}

/**
 * @param {number} status
 * @param {string} text
 */
function failure(status, text) {
  try {
    return new ApiError(JSON.parse(text).error, status);
  } catch {
    const message = status ? `The server answered ${status}.` : "Fiko cannot be reached. Check that it is running.";
    return new ApiError({ code: "internal", message }, status);
  }
}
