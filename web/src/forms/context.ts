import { createContext } from "react";
import type { Api } from "../api/client";
import type { Json, Path } from "./json";
import type { Schema } from "./schema";

/** Something that a setting can read, such as a variable or an earlier step's output. */
export interface Readable {
  group: string;
  expression: string;
  description?: string;
}

/** What a form knows of its surroundings. */
export interface Surroundings {
  faults: Api["Fault"][];
  readables: Readable[];
  operations?: string[];
  columns?: string[];
  /** Renames a key of the mapping or grid at a path that `isFollowed`, and what reads that key. */
  onRenameKey?: (path: Path, from: string, to: string) => void;
}

export const FormContext = createContext<Surroundings>({ faults: [], readables: [] });

export interface EditorProps {
  schema: Schema;
  value: Json | undefined;
  /** What applies while there is no value, from the pipeline's `defaults`. */
  inherited?: Json;
  label: string;
  path: Path;
  onChange: (value: Json | undefined) => void;
}

/** Whether templates name the keys there: the variables, and a variable's keys or columns. */
export const isFollowed = (path: Path) => path[0] === "vars" && path.length <= 2;

export const startsWith = (keys: Path, path: Path) => path.every((key, at) => keys[at] === key);

/** The id of the element at a path, by which a label finds its input, and an input its help. */
export const idOf = (path: Path) => `field-${encodeURIComponent(path.join("."))}`;
