import { useQuery } from "@tanstack/react-query";
import { Table2 } from "lucide-react";
import { useState } from "react";
import { type Api, answer, client, withName } from "../api/client";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Loaded } from "../ui/Loaded";
import { Rows } from "../ui/Rows";

export const sampleQuery = (name: string, body: Api["Sampling"]) => ({
  queryKey: ["sample", name, body],
  queryFn: () => answer(client.POST("/api/pipelines/{name}/sample", { ...withName(name), body })),
  staleTime: 10_000,
});

interface Props {
  name: string;
  /** The draft's. */
  text: string;
  step: string;
}

/** For a step that fills a table, such as a load. */
export function TableSample({ name, text, step }: Props) {
  const [isOpen, setOpen] = useState(false);
  const sample = useQuery({ ...sampleQuery(name, { text, step }), enabled: isOpen });
  return (
    <>
      <Button icon={Table2} onClick={() => setOpen(true)}>
        Sample its table
      </Button>
      {isOpen && (
        <Dialog title={`The table of ${step}`} isWide onClose={() => setOpen(false)}>
          <Loaded query={sample}>{(grid) => <Rows name={step} grid={grid} />}</Loaded>
        </Dialog>
      )}
    </>
  );
}
