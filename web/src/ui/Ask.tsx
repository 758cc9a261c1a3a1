import { useMutation } from "@tanstack/react-query";
import type { LucideIcon } from "lucide-react";
import { type FormEvent, type ReactNode, useEffect, useRef, useState } from "react";
import { queries } from "../api/client";
import { useMayEdit } from "../api/workspace";
import { Button, IconButton } from "./Button";
import { Dialog } from "./Dialog";
import { Notice } from "./Notice";
import { useToast } from "./Toasts";

interface FormProps {
  title: string;
  confirm: string;
  isDangerous?: boolean;
  isWide?: boolean;
  /** Given a way to read the named inputs. Its result is reported. */
  submit: (field: (name: string) => string) => Promise<{ message: string; has_failures?: boolean }>;
  children: ReactNode;
}

interface Props extends FormProps {
  label: string;
  icon?: LucideIcon;
  tone?: "plain" | "primary" | "quiet";
  /** Only the icon shows. */
  isCompact?: boolean;
  onOpen?: () => void;
}

/** A button that asks a few things in a dialog, and then acts. Viewers do not see it. */
export function Ask({ label, icon, tone, isCompact, onOpen, ...form }: Props) {
  const [isOpen, setOpen] = useState(false);
  if (!useMayEdit()) return null;

  function open() {
    onOpen?.();
    setOpen(true);
  }

  return (
    <>
      {isCompact && icon ? (
        <IconButton icon={icon} label={label} onClick={open} />
      ) : (
        <Button icon={icon} tone={tone} onClick={open}>
          {label}
        </Button>
      )}
      {isOpen && <Form {...form} onClose={() => setOpen(false)} />}
    </>
  );
}

function Form(props: FormProps & { onClose: () => void }) {
  const { title, confirm, isDangerous, isWide, submit, onClose, children } = props;
  const toast = useToast();
  const [isShown, unread] = [useRef(false), useRef("")];
  // The refresh after a refusal may take this form off the page, and the reason must outlast it.
  useEffect(() => {
    isShown.current = true;
    return () => {
      isShown.current = false;
      if (unread.current) toast({ text: unread.current, isError: true });
    };
  }, [toast, isShown, unread]);

  function close() {
    unread.current = "";
    onClose();
  }

  const action = useMutation({
    mutationFn: (form: FormData) => submit((name) => `${form.get(name) ?? ""}`),
    onSuccess({ message, has_failures: isError }) {
      toast({ text: message, isError, isSummary: isError !== undefined });
      close();
    },
    onError({ message }) {
      if (isShown.current) unread.current = message;
      else toast({ text: message, isError: true });
    },
    onSettled: () => void queries.invalidateQueries(),
  });

  function onSubmit(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    event.stopPropagation(); // One dialog may have been opened from another's form.
    action.mutate(new FormData(event.currentTarget));
  }

  return (
    <Dialog title={title} isWide={isWide} isBusy={action.isPending} onClose={close}>
      <form className="stack" onSubmit={onSubmit}>
        {children}
        {action.error && <Notice tone="bad">{action.error.message}</Notice>}
        <div className="actions">
          <Button disabled={action.isPending} onClick={close}>
            Cancel
          </Button>
          <Button
            type="submit"
            tone={isDangerous ? "danger" : "primary"}
            disabled={action.isPending}
          >
            {action.isPending ? "Working…" : confirm}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
