import { QueryClient } from "@tanstack/react-query";
import createClient from "openapi-fetch";
import createHooks from "openapi-react-query";
import type { components, paths } from "./schema";
import { noteRefusal, readToken } from "./token";

/** The server's records, generated from its OpenAPI spec by `npm run types`. */
export type Api = components["schemas"];

export class Refused extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

const BEARER = "Bearer ";

export const client = createClient<paths>();

client.use({
  onRequest({ request }) {
    request.headers.set("Authorization", BEARER + readToken());
  },
  async onResponse({ request, response }) {
    if (response.ok) return;
    if (response.status === 401)
      noteRefusal(request.headers.get("Authorization")?.slice(BEARER.length) ?? "");
    const complaint: Partial<Api["Complaint"]> = await response.json().catch(() => ({}));
    const fallback = `The server answered ${response.status}. Its terminal may say why.`;
    throw new Refused(response.status, complaint.error ?? fallback);
  },
  onError: () => new Error("The server cannot be reached. Is `sluice ui` still running?"),
});

export const api = createHooks(client);

export const queries = new QueryClient({
  defaultOptions: {
    queries: { retry: false, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
});

/** A call that fails throws, so one that returns has its data. */
export async function answer<T>(call: Promise<{ data?: T }>): Promise<T> {
  return (await call).data as T;
}

export const withId = (id: string) => ({ params: { path: { id } } });
export const withName = (name: string) => ({ params: { path: { name } } });

export const isRefused = (error: unknown, status: number) =>
  error instanceof Refused && error.status === status;

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : `${error}`);
