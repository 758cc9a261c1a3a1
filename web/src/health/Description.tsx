import { api, withId } from "../api/client";
import { Markdown } from "../ui/Markdown";

export const useDescriptions = (id: string) =>
  api.useQuery("get", "/api/tables/{id}/descriptions", withId(id)).data;

export function Description({ id }: { id: string }) {
  return <Markdown className="card padded" html={useDescriptions(id)?.table} />;
}
