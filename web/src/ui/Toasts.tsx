import { X } from "lucide-react";
import { createContext, type ReactNode, use, useEffect, useState } from "react";
import { IconButton } from "./Button";

interface Toast {
  text: string;
  isError?: boolean;
  /** Whether it is a command's summary, whose indented lines are shown only on request. */
  isSummary?: boolean;
}

const SHOWN_FOR = 6000;
/** Given nothing, it takes away what was said last. */
const Say = createContext<(toast: Toast | undefined) => void>(() => {});

export const useToast = () => use(Say);

function Text({ text, isSummary }: Toast) {
  const lines = text.split("\n").filter(Boolean);
  const headlines = lines.filter((line) => !line.startsWith(" "));
  const hasDetails = isSummary && headlines.length < lines.length;
  return (
    <div>
      <p>{hasDetails ? headlines.join("\n") : text}</p>
      {hasDetails && (
        <details>
          <summary>Details</summary>
          <p>{text}</p>
        </details>
      )}
    </div>
  );
}

export function Toasts({ children }: { children: ReactNode }) {
  const [toast, setToast] = useState<Toast>();
  useEffect(() => {
    // An error, or a report of several lines, stays until it is dismissed.
    if (!toast || toast.isError || toast.text.includes("\n")) return;
    const timer = setTimeout(setToast, SHOWN_FOR, undefined);
    return () => clearTimeout(timer);
  }, [toast]);
  return (
    <Say value={setToast}>
      {children}
      <div role="status">
        {toast && (
          <div className="toast" data-tone={toast.isError ? "bad" : "good"}>
            <Text {...toast} />
            <IconButton icon={X} label="Dismiss" onClick={() => setToast(undefined)} />
          </div>
        )}
      </div>
    </Say>
  );
}
