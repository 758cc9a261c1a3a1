import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";

interface Props {
  names: string[];
  /** By block, what it would do once they are gone. */
  losses: (readonly [string, string])[];
  onDelete: () => void;
  onClose: () => void;
}

/** Asks before a deletion that changes what the remaining blocks do. */
export function Losses({ names, losses, onDelete, onClose }: Props) {
  return (
    <Dialog title={`Delete ${names.join(", ")}?`} onClose={onClose}>
      <div className="stack">
        {losses.map(([id, loss]) => (
          <p key={id}>
            <code>{id}</code> {loss}
          </p>
        ))}
        <div className="actions">
          <Button onClick={onClose}>Cancel</Button>
          <Button tone="danger" onClick={onDelete}>
            Delete anyway
          </Button>
        </div>
      </div>
    </Dialog>
  );
}
