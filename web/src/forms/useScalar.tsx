import { useRef } from "react";
import { Select } from "../ui/Select";
import { asText, type Json } from "./json";
import { isText, scalarOf, staysText, textOf, typeOf } from "./scalars";

/** For the input of a value with no declared type. Typing keeps the type, and `picker` changes it. */
export function useScalar(value: Json | undefined, label: string, onChange: (value: Json) => void) {
  // Decided at the first key, since the text may be empty or half a number on the way.
  const keepsText = useRef<boolean>(undefined);
  const text = asText(value);
  const bare = typeOf(text);

  function read(typed: string) {
    keepsText.current ??= staysText(value);
    return keepsText.current ? textOf(typed) : scalarOf(typed);
  }

  function onBlur() {
    keepsText.current = undefined;
  }

  const picker = bare !== "Text" && (
    <Select
      className="scalar-type"
      aria-label={`Type of ${label}`}
      value={isText(value) ? "Text" : bare}
      options={[bare, "Text"]}
      onChoose={(type) => {
        onBlur();
        onChange(type === "Text" ? text : scalarOf(text));
      }}
    />
  );
  return { read, onBlur, picker };
}
