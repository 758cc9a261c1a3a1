import { Play } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "../ui/Button";

interface Props {
  tone?: "primary";
  isBusy: boolean;
  onRun: () => void;
  children: ReactNode;
}

/** A double click counts once, even if the run has ended between the two. */
export function RunButton({ isBusy, onRun, ...rest }: Props) {
  return (
    <Button
      {...rest}
      icon={Play}
      disabled={isBusy}
      onClick={({ detail }) => detail < 2 && onRun()}
    />
  );
}
