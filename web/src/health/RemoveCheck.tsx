import { type Api, client, withId } from "../api/client";
import { AskToDelete } from "../ui/AskToDelete";

export function RemoveCheck({ check: { id, name, declared_in: file } }: { check: Api["Check"] }) {
  return (
    file && (
      <AskToDelete name={name} remove={() => client.DELETE("/api/tests/{id}", withId(id))}>
        {`It is taken out of ${file}. Later builds publish rows that it would have caught.`}
      </AskToDelete>
    )
  );
}
