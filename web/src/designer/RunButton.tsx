import { Play } from "lucide-react";
import type { ComponentProps } from "react";
import { Button } from "../ui/Button";

interface Props extends ComponentProps<typeof Button> {
  isBusy: boolean;
  onRun: () => void;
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
