// The API's types by route, from `openapi.d.ts`, which `make check-console` writes.
import type { components, paths } from "./openapi";

export type Schemas = components["schemas"];

type Method = "get" | "post" | "put" | "delete";
type Operations = {
  [P in keyof paths]: { [M in Method]: { route: `${Uppercase<M>} ${P}`; operation: paths[P][M] } }[Method];
}[keyof paths];
type Declared = { [O in Operations as O["operation"] extends object ? O["route"] : never]: O["operation"] };
type Json<T> = T extends { content: { "application/json": infer B } } ? B : undefined;

export type Route = keyof Declared;
export type Answer<R extends Route> = Declared[R] extends { responses: infer A }
  ? Json<A[keyof A & (200 | 201 | 202 | 204)]>
  : never;
export type Body<R extends Route> = Declared[R] extends { requestBody?: infer B } ? Json<NonNullable<B>> : never;

type Part<R extends Route, K extends "path" | "query"> = Declared[R] extends { parameters: infer P }
  ? K extends keyof P
    ? [NonNullable<P[K]>] extends [never]
      ? unknown
      : NonNullable<P[K]>
    : unknown
  : unknown;

/** The path's parameters by name, beside `query` and `body`. */
export type Options<R extends Route> = Part<R, "path"> & {
  query?: Part<R, "query">;
  body?: Body<R> | Blob;
  signal?: AbortSignal;
};
