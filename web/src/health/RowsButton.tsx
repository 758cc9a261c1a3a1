import { useQuery } from "@tanstack/react-query";
import { useId, useState } from "react";
import { type Api, answer } from "../api/client";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Loaded } from "../ui/Loaded";
import { Prose } from "../ui/Prose";
import { Rows } from "../ui/Rows";

const SHOWN = 100;
const EXPORTED = 100_000;

interface Props {
  label: string;
  title: string;
  /** Of the CSV file. */
  name: string;
  read: (limit: number) => Promise<{ data?: Api["Excerpt"] }>;
}

/** Opens some rows of the warehouse in a dialog. */
export function RowsButton({ label, title, ...rows }: Props) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button onClick={() => setOpen(true)}>{label}</Button>
      {isOpen && (
        <Dialog title={title} isWide onClose={() => setOpen(false)}>
          <Excerpt {...rows} />
        </Dialog>
      )}
    </>
  );
}

function Excerpt({ name, read }: Pick<Props, "name" | "read">) {
  const query = useQuery({
    queryKey: ["rows", useId()],
    queryFn: () => answer(read(SHOWN)),
    gcTime: 0,
  });
  const readAll = async () => (await answer(read(EXPORTED))).grid;
  return (
    <Loaded query={query}>
      {({ grid, total, hidden, note }) => {
        const left = hidden.length ? `Hidden by \`samples: false\`: ${hidden.join(", ")}.` : "";
        return (
          <>
            {(note || left) && (
              <p className="muted remark">
                <Prose>{`${note} ${left}`}</Prose>
              </p>
            )}
            <Rows name={name} grid={grid} whole={{ total, read: readAll }} />
          </>
        );
      }}
    </Loaded>
  );
}
