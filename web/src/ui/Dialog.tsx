import { X } from "lucide-react";
import { type ReactNode, useEffect, useId, useRef } from "react";
import { createPortal } from "react-dom";
import { IconButton } from "./Button";

interface Props {
  title: string;
  isWide?: boolean;
  /** While work goes on that closing would not stop. */
  isBusy?: boolean;
  onClose: () => void;
  children: ReactNode;
}

/** The browser's own modal dialog, which keeps the focus inside and closes on Escape. */
export function Dialog({ title, isWide, isBusy, onClose, children }: Props) {
  const element = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useEffect(() => {
    const [dialog, opener] = [element.current, document.activeElement];
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>("input, select, textarea")?.focus();
    return () => {
      if (opener instanceof HTMLElement && document.activeElement === document.body) opener.focus();
    };
  }, []);
  return createPortal(
    <dialog
      ref={element}
      className={isWide ? "wide" : undefined}
      aria-labelledby={heading}
      onCancel={(event) => isBusy && event.preventDefault()}
      onClose={({ target, currentTarget: dialog }) => {
        if (target !== dialog) return;
        // A second Escape closes a dialog, whatever the page says.
        if (isBusy) dialog.showModal();
        else onClose();
      }}
    >
      <header>
        <h2 id={heading}>{title}</h2>
        <IconButton icon={X} label="Close" disabled={isBusy} onClick={onClose} />
      </header>
      {children}
    </dialog>,
    document.body,
  );
}
