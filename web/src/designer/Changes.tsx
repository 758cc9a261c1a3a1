import { useQuery } from "@tanstack/react-query";
import { answer, client, messageOf, withName } from "../api/client";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Loaded } from "../ui/Loaded";
import { useToast } from "../ui/Toasts";
import type { Draft } from "./useDraft";

const TONES: Record<string, string> = { "+": "good", "-": "bad", "@": "busy" };

interface Props {
  name: string;
  file: string;
  draft: Draft;
  onClose: () => void;
}

/** What a save would do to the file, and the way to drop it. */
export function Changes({ name, file, draft, onClose }: Props) {
  const toast = useToast();
  const { text } = draft.written;
  const diff = useQuery({
    queryKey: ["diff", name, text],
    queryFn: () =>
      answer(client.POST("/api/pipelines/{name}/diff", { ...withName(name), body: { text } })),
    gcTime: 0,
  });

  function discard() {
    onClose();
    draft.discard().then(
      () => toast({ text: "Discarded. Undo brings the edits back." }),
      (error) => toast({ text: messageOf(error), isError: true }),
    );
  }

  return (
    <Dialog title={`Unsaved changes to ${file}`} isWide onClose={onClose}>
      <div className="stack">
        <Loaded query={diff}>
          {(lines) => (
            // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
            <section className="diff mono" aria-label="Differences" tabIndex={0}>
              {lines.map((line, at) => (
                // biome-ignore lint/suspicious/noArrayIndexKey: lines have nothing but their places
                <div key={at} data-tone={TONES[line.charAt(0)]}>
                  {line}
                </div>
              ))}
            </section>
          )}
        </Loaded>
        <div className="actions">
          <Button onClick={onClose}>Keep editing</Button>
          <Button tone="danger" onClick={discard}>
            Discard the changes
          </Button>
        </div>
      </div>
    </Dialog>
  );
}
