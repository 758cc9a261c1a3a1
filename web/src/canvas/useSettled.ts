import { useEffect, useState } from "react";

/** `value` as it was when it last stood still for a moment. */
export function useSettled<T>(value: T, milliseconds = 300) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds);
    return () => clearTimeout(timer);
  }, [value, milliseconds]);
  return settled;
}
