import { useSyncExternalStore } from "react";

// Not a cookie: a browser would send that to every other port of localhost as well.
const KEY = "sluice.token";

const listeners = new Set<() => void>();
let refused: string | undefined;

export const readToken = () => localStorage.getItem(KEY) ?? "";
export const keepToken = (token: string) => localStorage.setItem(KEY, token);
export const forgetToken = () => localStorage.removeItem(KEY);

export function noteRefusal(token: string) {
  refused = token;
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  addEventListener("storage", listener);
  return () => {
    listeners.delete(listener);
    removeEventListener("storage", listener);
  };
}

/** It follows other tabs too: all sign out together, and one new token serves them all. */
export const useIsSignedIn = () =>
  useSyncExternalStore(subscribe, () => !!readToken() && readToken() !== refused);

/** So that it is not copied along with a link. */
export function takeTokenFromAddress() {
  const address = new URL(location.href);
  const token = address.searchParams.get("token");
  if (token) {
    keepToken(token);
    address.searchParams.delete("token");
    history.replaceState(null, "", address);
  }
}
