import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useEffect, useState, useSyncExternalStore } from "react";
import { type Api, answer, client, withName } from "../api/client";
import { asMapping, type Mapping } from "../forms/json";
import { nameRefusal } from "../forms/NameInput";
import { useToast } from "../ui/Toasts";
import {
  DraftStore,
  historyOf,
  isDirty,
  presentOf,
  type Renamed,
  type Server,
  type Version,
  writtenOf,
} from "./drafts";
import { keepUnsaved, readUnsaved } from "./unsaved";

const WATCH_EVERY = 2000;

export function serverOf(name: string): Server {
  const path = withName(name);
  return {
    read: () => answer(client.GET("/api/pipelines/{name}", path)),
    edit: (body) => answer(client.POST("/api/pipelines/{name}/edit", { ...path, body })),
    merge: (body) => answer(client.POST("/api/pipelines/{name}/merge", { ...path, body })),
    save: (body) => answer(client.PUT("/api/pipelines/{name}", { ...path, body })),
  };
}

const focusedField = () => document.activeElement?.closest<HTMLElement>("input, textarea");

export function useDraft(name: string, opened: Version, mayEdit: boolean) {
  const toast = useToast();
  const [store] = useState(() => {
    const history = (mayEdit && readUnsaved(name)) || historyOf(opened);
    return new DraftStore(history, serverOf(name), (text, isError) =>
      toast(text ? { text, isError } : undefined),
    );
  });
  const state = useSyncExternalStore(store.subscribe, () => store.state);

  useEffect(() => {
    function onUnload(event: Event) {
      keepUnsaved(name, store.state);
      if (isDirty(store.state)) event.preventDefault();
    }
    store.watch();
    const timer = setInterval(() => document.hidden || store.watch(), WATCH_EVERY);
    addEventListener("beforeunload", onUnload);
    return () => {
      clearInterval(timer);
      removeEventListener("beforeunload", onUnload);
      keepUnsaved(name, store.state);
    };
  }, [name, store]);

  const [present, written] = [presentOf(state), writtenOf(state)];
  // A phone may drop a tab without a word, so this is not left until the page is closed.
  // biome-ignore lint/correctness/useExhaustiveDependencies: these are the occasions, not inputs
  useEffect(() => keepUnsaved(name, store.state), [written, state.base]);

  async function save() {
    const refusal = nameRefusal();
    if (refusal) throw new Error(refusal);
    const field = focusedField(); // A name counts once its field is left.
    field?.blur();
    field?.focus();
    toast(undefined);
    await store.save();
  }

  const found = useFaults(name, written, mayEdit);
  return {
    value: present.values,
    written,
    /** A rename whose references the server is still working out. */
    renaming: state.entries.slice(0, state.at + 1).findLast((each) => each.renamed)?.renamed,
    set: (values: Mapping, renamed?: Renamed) =>
      store.set(values, { renamed, typedIn: focusedField() }),
    canUndo: state.at > 0,
    canRedo: state.at < state.entries.length - 1,
    undo: store.undo,
    redo: store.redo,
    discard: store.discard,
    save,
    isDirty: isDirty(state),
    conflict: state.conflict,
    trouble: state.trouble,
    faults: found.filter((fault) => !fault.is_warning),
    warnings: found.filter((fault) => fault.is_warning),
  };
}

export type Draft = ReturnType<typeof useDraft>;

function useFaults(name: string, { text, values }: Version, enabled: boolean): Api["Fault"][] {
  const hasSteps = Object.keys(asMapping(values.steps)).length > 0;
  const { data, error } = useQuery({
    queryKey: ["faults", name, text],
    queryFn: () =>
      answer(client.POST("/api/pipelines/{name}/check", { ...withName(name), body: { text } })),
    placeholderData: keepPreviousData,
    enabled: enabled && hasSteps,
    gcTime: 0,
  });
  if (!hasSteps) return [];
  return error ? [{ keys: [], message: error.message, is_warning: false }] : (data ?? []);
}
