import { useCallback, useLayoutEffect, useRef } from "react";

/** One lasting function that calls the latest `handler`. React Flow visits every block for a new one. */
export function useHandler<Args extends unknown[]>(handler: (...args: Args) => void) {
  const latest = useRef(handler);
  useLayoutEffect(() => {
    latest.current = handler;
  });
  return useCallback((...args: Args) => latest.current(...args), []);
}
