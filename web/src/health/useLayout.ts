import { useQuery } from "@tanstack/react-query";
import type { Layout, Shape } from "./lineageLayout";

/** In a worker, since a thousand boxes take seconds. A change of health does not lay out anew. */
export const useLayout = (shape: Shape) =>
  useQuery({
    queryKey: ["layout", shape],
    staleTime: "static",
    structuralSharing: false,
    queryFn({ signal }) {
      const worker = new Worker(new URL("./lineageWorker.ts", import.meta.url), { type: "module" });
      signal.addEventListener("abort", () => worker.terminate());
      return new Promise<Layout>((resolve, reject) => {
        worker.onmessage = ({ data }) => resolve(data);
        worker.onerror = () => reject(new Error("This cannot be drawn. Choose one table."));
        worker.postMessage(shape);
      }).finally(() => worker.terminate());
    },
  });
